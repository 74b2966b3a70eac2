# Paths are relative to this file. See docs/deploy.md.
global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: takt
    authorization:
      credentials_file: takt-api-key
    file_sd_configs:
      - files: [replicas.yml]
