# A stand-in for postgres:15, set up by the same POSTGRES_* variables.
ARG DEBIAN
FROM ${DEBIAN}
ENV PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin PGDATA=/var/lib/postgresql/data LANG=C.UTF-8
COPY postgres-entrypoint.sh /usr/local/bin/docker-entrypoint.sh
RUN ln -s /usr/lib/postgresql/*/bin/* /usr/local/bin/ && chmod 755 /usr/local/bin/docker-entrypoint.sh \
 && install -d -o postgres -g postgres -m 700 "$PGDATA" && install -d -o postgres -g postgres /var/run/postgresql
EXPOSE 5432
STOPSIGNAL SIGINT
ENTRYPOINT ["docker-entrypoint.sh"]
CMD ["postgres"]
