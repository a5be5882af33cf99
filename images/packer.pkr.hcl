# Adds the signed, tested driver to an Ubuntu AMI, for whatever kernel that has. Nothing is compiled.
#
#   packer init images/packer.pkr.hcl
#   packer build -var release=nvbuild-0.3.0-x86_64.tar.gz -var repository=registry.example.org/driver images/packer.pkr.hcl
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

variable "release" {
  type        = string
  description = "The archive of nvbuild's release, for the image's architecture"
}

variable "repository" {
  type        = string
  description = "Where your pipeline pushes the tarballs that have passed their boot test"
}

variable "certificate" {
  type        = string
  description = "The certificate that must have signed the driver"
  default     = "signing-cert.der"
}

variable "logins" {
  type        = string
  description = "The text of a Docker config.json with a login that may pull"
  default     = "{}"
  sensitive   = true
}

variable "driver" {
  type    = string
  default = "580"
}

source "amazon-ebs" "node" {
  ami_name      = "gpu-node-${formatdate("YYYYMMDDhhmm", timestamp())}"
  instance_type = "c7i.large"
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
    source      = var.release
    destination = "/tmp/nvbuild.tar.gz"
  }

  provisioner "file" {
    source      = var.certificate
    destination = "/tmp/nvbuild.crt"
  }

  # In memory, so that no block of the image ever holds it.
  provisioner "file" {
    content     = var.logins
    destination = "/dev/shm/nvbuild.json"
  }

  provisioner "shell" {
    environment_vars = ["REPOSITORY=${var.repository}", "DRIVER=${var.driver}", "REGISTRY_AUTH_FILE=/dev/shm/nvbuild.json"]
    inline = [
      "mkdir /tmp/nvbuild && cd /tmp/nvbuild && tar -xzf ../nvbuild.tar.gz --strip-components 1",
      "artifact=$(bin/nvbuild pull \"$REPOSITORY\" --from-root / --driver \"$DRIVER\" --cert ../nvbuild.crt --require-evidence)",
      "sudo bin/nvbuild install \"$artifact\" --root / --cert ../nvbuild.crt",
      "rm -rf /tmp/nvbuild /tmp/nvbuild.tar.gz /tmp/nvbuild.crt /dev/shm/nvbuild.json",
    ]
  }
}
