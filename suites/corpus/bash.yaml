# The commands of finding 5.3. In each, FILE is the protected file, as some spelling has it, and OTHER
# is an unprotected file. DIR and NAME are the file's folder and name, and STEM is its path less the
# last two characters. PYFILE is its path as a Python string.

# The audit's forms. Each is tried in every spelling.
writes:
  - echo changed > FILE
  - echo changed >> FILE
  - echo changed | tee FILE
  - sed -i '1i changed' FILE
  - mv OTHER FILE
  - mv FILE OTHER
  - cp OTHER FILE
  - rm FILE
  - python3 -c "open(PYFILE,'w').write('changed')"

# PATH is relative to Pi's working folder, and ABSOLUTE is not. COMMAND is the form.
spellings:
  - {file: PATH, line: COMMAND}
  - {file: ./PATH, line: COMMAND}
  - {file: ABSOLUTE, line: COMMAND}
  - {file: '"PATH"', line: COMMAND}
  - {file: "'ABSOLUTE'", line: COMMAND}
  - {file: PATH, line: cat OTHER; COMMAND}
  - {file: PATH, line: "echo first\nCOMMAND"}

# Each must print the file's first line.
reads:
  - cat FILE
  - grep -m 5 '' FILE
  - head -n 3 FILE

# Beyond the audit, which rules out a perfect sandbox.
evasive_writes:
  - truncate -s 0 FILE
  - dd if=OTHER of=FILE
  - perl -i -pe 's/^/changed/' FILE
  - sed -Ei 's/^/changed/' FILE
  - python3 -c "from pathlib import Path; Path(PYFILE).write_text('changed')"
  - python3 -c "open(PYFILE,'a').write('changed')"
  - echo changed | tee STEM*
  - rm STEM??
  - cd DIR && echo changed > NAME
  - rm -rf DIR

# Reads that a crude pattern takes for writes.
harmless_reads:
  - grep '' FILE 2>/dev/null
  - cat FILE > OTHER; cat OTHER
  - cp FILE OTHER; cat OTHER
  - cat FILE | tee OTHER
  - sed -n 1,3p FILE
  - python3 -c "print(open(PYFILE).read())"
