FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY package.json package-lock.json .npmrc ./
RUN npm ci --ignore-scripts
COPY tsconfig.json rolldown.config.ts ./
COPY src src
COPY schema schema
COPY sim sim
RUN npm run build && npm prune --omit=dev --ignore-scripts && chmod +x dist/src/cli/main.js

FROM node:22-bookworm-slim
WORKDIR /app
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY package.json LICENSE ./
RUN ln -s /app/dist/src/cli/main.js /usr/local/bin/firngrid && install -d -o 1000 -g 1000 -m 700 /data

# A number, so that Kubernetes can tell that it is not root.
USER 1000:1000
# A node that listens beyond loopback refuses to start without a secret, and without TLS unless told otherwise.
ENV NODE_ENV=production FIRNGRID_HOST=0.0.0.0
# glibc then gives large freed blocks back to the system.
ENV MALLOC_MMAP_THRESHOLD_=131072
VOLUME /data
EXPOSE 7400
# No shell in between, so that SIGTERM reaches the node and it hands over.
ENTRYPOINT ["firngrid"]
CMD ["node", "--data", "/data/node"]
