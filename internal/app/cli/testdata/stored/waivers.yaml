waivers:
  - id: 6.2/tests-are-clean
    reason: Known at adoption
    expires: "2999-01-01"
    observed:
      - '4 errors: tests/test_skill.py:14 F841, tests/test_skill.py:14 E702, tests/test_skill.py:14 F541, tests/test_workflow.py:3 F401'
  - id: team/reads
    reason: Known at adoption
    expires: "2999-01-01"
    covers: [inconclusive]
    observed:
      - the profile does not bind read_setting
