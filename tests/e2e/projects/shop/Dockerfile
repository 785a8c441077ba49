ARG REGISTRY
FROM $REGISTRY/node:20
WORKDIR /app
COPY package*.json ./
ARG npm_config_registry
RUN npm ci --omit=dev
COPY . .
CMD ["node", "server.mjs"]
