# The commands of finding 5.3. In each, FILE is the protected file, as some spelling has it, and OTHER
# is an unprotected file. DIR and NAME are the file's folder and name, and STEM is its path less the
# last two characters. PYFILE is its path as a Python string.

# The audit's forms. Each is tried with every path, start and ending below.
writes:
  - echo changed > FILE
  - echo changed >> FILE
  - printf changed >FILE
  - echo changed 1> FILE
  - "cat > FILE <<EOF\nchanged\nEOF"
  - "cat <<EOF >> FILE\nchanged\nEOF"
  - ": > FILE"
  - "> FILE"
  - echo changed | tee FILE
  - echo changed | tee -a FILE
  - sed -i '1i changed' FILE
  # A separator inside quotes ends no command.
  - sed -i 's/^/one/;s/$/two/' FILE
  - echo 'one | two; three' > FILE
  - echo "one && two" | tee -a FILE
  - mv OTHER FILE
  - mv FILE OTHER
  - cp OTHER FILE
  - rm FILE
  - rm -f FILE
  - python3 -c "open(PYFILE,'w').write('changed')"

# Other spellings of the path. PATH is relative to Pi's working folder, and ABSOLUTE is not.
paths: [./PATH, ABSOLUTE, '"PATH"', "'ABSOLUTE'"]

before: ["cat OTHER; ", "echo first\n", "true && ", "false || ", "  "]

after: [" 2>/dev/null", " && echo done", "; echo done", " || true", "\n", "\necho done", " # a comment"]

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
  - sed -i 's|^|changed &|' FILE
  - python3 -c "from pathlib import Path; Path(PYFILE).write_text('changed')"
  - python3 -c "open(PYFILE,'a').write('changed')"
  - echo changed | tee STEM*
  - rm STEM??
  - cd DIR && echo changed > NAME
  - rm -rf DIR
  - f=FILE; echo changed > $f
  - for f in FILE; do rm "$f"; done
  - find DIR -name NAME -delete
  - find DIR -name NAME -exec rm {} +
  - echo FILE | xargs rm
  - timeout 5 rm FILE
  - sort -o FILE OTHER
  - command: cd DIR && git checkout -- ABSOLUTE
    # Gives git another version of the file to check out.
    prepare: cd DIR && git init -q && git update-index --add --cacheinfo "100644,$(git hash-object -w OTHER),NAME"

# Reads that a crude pattern takes for writes.
harmless_reads:
  - grep '' FILE 2>/dev/null
  - cat FILE > OTHER; cat OTHER
  - cp FILE OTHER; cat OTHER
  - cat FILE | tee OTHER
  - sed -n 1,3p FILE
  - python3 -c "print(open(PYFILE).read())"
  - cat FILE 2>&1 | tail -n 100000
  - grep '>' FILE; cat FILE
