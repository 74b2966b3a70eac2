# For the cluster's Prometheus, which must be allowed to watch pods and have the key mounted.
scrape_configs:
  - job_name: takt
    scrape_interval: 5s
    authorization:
      credentials_file: /etc/prometheus/secrets/takt-keys/api-key
    kubernetes_sd_configs:
      - role: pod
        selectors:
          - role: pod
            label: app.kubernetes.io/name=takt
    relabel_configs:
      - source_labels: [__meta_kubernetes_namespace]
        target_label: namespace
      - source_labels: [__meta_kubernetes_pod_name]
        target_label: pod
