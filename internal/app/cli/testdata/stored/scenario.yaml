version: 1
id: acknowledgement/setting-serial-fail_tht
title: a setting reads as what was last saved
severity: high
about: |-
    Observed: no order explains this: save_setting was acknowledged; the setting reads as "".
    Found by thothcheck explore, on files storage.
    It happened again on a fresh stack.
steps:
  - fail_tht
  - save_setting
