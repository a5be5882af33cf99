# Adds the driver to an Ubuntu AMI, for whatever kernel that has. From the top of the checkout:
#
#   git archive -o nvbuild.tar HEAD
#   packer init images/packer.pkr.hcl && packer build images/packer.pkr.hcl
#
# The provisioners suit any builder, and Kubernetes' image-builder too. The instance needs no GPU.
packer {
  required_plugins {
    amazon = {
      source  = "github.com/hashicorp/amazon"
      version = "~> 1"
    }
  }
}

variable "driver" {
  type    = string
  default = "580"
}

source "amazon-ebs" "node" {
  ami_name      = "gpu-node-${formatdate("YYYYMMDDhhmm", timestamp())}"
  instance_type = "c7i.2xlarge"
  ssh_username  = "ubuntu"

  source_ami_filter {
    filters     = { name = "ubuntu/images/hvm-ssd-gp3/ubuntu-noble-24.04-amd64-server-*" }
    owners      = ["099720109477"]
    most_recent = true
  }

  launch_block_device_mappings {
    device_name           = "/dev/sda1"
    volume_size           = 20
    delete_on_termination = true
  }
}

build {
  sources = ["source.amazon-ebs.node"]

  provisioner "file" {
    source      = "nvbuild.tar"
    destination = "/tmp/nvbuild.tar"
  }

  # Under Secure Boot, upload a key to /dev/shm and pass --key in place of --no-sign.
  provisioner "shell" {
    inline = [
      "mkdir /tmp/nvbuild && cd /tmp/nvbuild && tar -xf ../nvbuild.tar",
      "sudo ./build.sh --from-root / --driver ${var.driver} --no-sign --cache cache && sudo build/nvbuild install out/*.tar.zst --root /",
      "sudo rm -rf /tmp/nvbuild /tmp/nvbuild.tar",
    ]
  }
}
