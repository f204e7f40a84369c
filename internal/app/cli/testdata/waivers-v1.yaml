# The waiver format of the first release. Later releases must go on reading this file as it is.
version: 1
waivers:
  - id: 3.10
    reason: The fix is planned for the next release — après l'été.
    expires: 2999-01-31
  - id: 3.1/stale-cursor
    reason: >
      Only Postgres is affected,
      and it is not deployed yet.
    expires: "2999-2-1"
    storage: postgres
    covers: [fail, inconclusive]
    observed:
      - "4 events were withheld"
      - 404
