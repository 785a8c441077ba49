FROM base AS compile
ARG LIMIT=10
WORKDIR /src
COPY . .
RUN make check

FROM base
COPY --from=compile /src/out/primes /usr/local/bin/
RUN useradd --create-home dev
USER dev
WORKDIR /home/dev/primes
