#!/bin/sh
# Each file in tests/ is one test, named after the file. Prints TAP.
number=0
status=0
for file in tests/*.sh; do
  number=$((number + 1))
  name=${file#tests/}
  if output=$(sh -e "$file" 2>&1); then
    echo "ok $number - ${name%.sh}"
  else
    echo "not ok $number - ${name%.sh}"
    echo "$output" | sed 's/^/# /'
    status=1
  fi
done
echo "1..$number"
exit $status
