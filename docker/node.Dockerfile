# A stand-in for node:22: Node and npm in /usr/local, the usual shell tools, Python, and a user named node.
ARG DEBIAN
FROM ${DEBIAN}
ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin
COPY local /usr/local
# conda-forge's Node looks for OpenSSL's settings where it was installed, and fails if it may not look.
RUN chmod 711 /root && useradd --uid 1000 --user-group --create-home --shell /bin/bash node && node --version && npm --version
CMD ["node"]
