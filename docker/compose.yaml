# The service behind a TLS proxy. docs/docker.md explains the variables.
name: grader

services:
  grader:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    command:
      - serve
      - --host=0.0.0.0
      - --url=https://${GRADER_HOST:?the name that visitors use, such as grader.example.edu}
      # It publishes no port, and the proxy is all that shares its network.
      - --trust-proxy=0.0.0.0/0
    user: ${GRADER_USER:-1000:1000}
    volumes:
      - type: bind
        source: ${GRADER_COURSE:?the full path of the course repo}
        target: /course
        bind:
          create_host_path: false
      - state:/state
    networks: [inside]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    init: true
    stop_grace_period: 30s
    restart: unless-stopped

  proxy:
    image: caddy:2
    environment:
      GRADER_HOST: ${GRADER_HOST}
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data
    networks: [inside, outside]
    restart: unless-stopped

networks:
  inside:
    internal: true
  outside:

volumes:
  state:
  certificates:
