# Each replica's own address, never the proxy's. A DNS name needs --allow-host on the replica.
- targets:
    - 127.0.0.1:8081
    - 127.0.0.1:8082
