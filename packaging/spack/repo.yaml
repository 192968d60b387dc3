repo:
  namespace: corbel
  api: v2.0
