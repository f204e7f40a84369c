waivers:
  - id: 6.2/tests-are-clean
    reason: The tests are being tidied.
    expires: 2999-01-01
    observed: F401
  - id: 6.2/pre-commit-refuses
    reason: No hook is bound yet.
    expires: 2999-01-01
    covers: inconclusive
