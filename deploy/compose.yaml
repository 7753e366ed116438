name: weftnet

x-node: &node
  build: ..
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    WEFTNET_SECRET: ${WEFTNET_SECRET:?Set it to what "weftnet secret" prints}
    WEFTNET_SEEDS: mesh:7946
    WEFTNET_EXPECT: "3"
  networks:
    default:
      aliases: [mesh]

# One service for each node, since the replicas of one service would share a named volume.
services:
  node-1:
    <<: *node
    volumes: [node-1:/data]
    ports: ["127.0.0.1:8080:8080"]
  node-2:
    <<: *node
    volumes: [node-2:/data]
  node-3:
    <<: *node
    volumes: [node-3:/data]

volumes:
  node-1:
  node-2:
  node-3:
