apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [weftnet.yaml]
images:
  - name: weftnet
    newName: weftnet # Where you pushed the image.
    newTag: 0.1.0
