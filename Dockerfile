FROM node:24-slim AS build
WORKDIR /app
COPY package.json package-lock.json tsconfig.json ./
RUN npm ci --ignore-scripts
COPY scripts scripts
COPY src src
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM node:24-slim
COPY --from=build /app/package.json /app/package.json
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
RUN chmod +x /app/dist/cli/main.js && ln -s /app/dist/cli/main.js /usr/local/bin/weftnet \
  && install -d -o node -g node /data
USER 1000:1000
WORKDIR /data
ENV WEFTNET_LISTEN=0.0.0.0:7946 WEFTNET_HTTP=0.0.0.0:8080 WEFTNET_DATA_DIR=/data/node
VOLUME /data
EXPOSE 7946 8080
HEALTHCHECK --interval=5s CMD ["node", "-e", "fetch('http://127.0.0.1:8080/readyz').then((r) => process.exit(r.ok ? 0 : 1))"]
ENTRYPOINT ["weftnet"]
CMD ["serve"]
