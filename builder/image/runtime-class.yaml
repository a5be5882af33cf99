# For pods that need NVIDIA's runtime: kubectl apply -f THIS_FILE, once for the cluster.
apiVersion: node.k8s.io/v1
kind: RuntimeClass
metadata:
  name: nvidia
handler: nvidia
scheduling:
  nodeSelector:
    nvidia.com/gpu.present: "true"
