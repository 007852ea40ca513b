# Turns the events of `go test -json` back into what `go test` prints. Unless `verbose` is 1, that leaves out the tests
# that pass.

function field(name) {
  if (!match($0, "\"" name "\":\"([^\"\\\\]|\\\\.)*\"")) return ""
  return substr($0, RSTART + length(name) + 4, RLENGTH - length(name) - 5)
}

function unescaped(text,    plain, at, size) {
  plain = ""
  while ((at = index(text, "\\")) > 0) {
    size = substr(text, at + 1, 1) == "u" ? 6 : 2
    plain = plain substr(text, 1, at - 1) meaning(substr(text, at + 1, size - 1))
    text = substr(text, at + size)
  }
  return plain text
}

function meaning(escape) {
  if (escape in ESCAPES) return ESCAPES[escape]
  return length(escape) == 1 ? escape : "\\" escape
}

function print_held(key) {
  printf "%s", held[key]
  delete held[key]
}

BEGIN {
  ESCAPES["n"] = "\n"; ESCAPES["r"] = "\r"; ESCAPES["t"] = "\t"
  ESCAPES["u001b"] = "\033"; ESCAPES["u0026"] = "&"; ESCAPES["u003c"] = "<"; ESCAPES["u003e"] = ">"
}

!/^[{].*"Action":/ { print; next }

{
  action = field("Action")
  output = unescaped(field("Output"))
  key = field("Package") SUBSEP field("Test")
  if (verbose) printf "%s", output
  else if (field("Test") == "") { if (output != "PASS\n") printf "%s", output }
  else if (action == "fail") print_held(key)
  else if (action == "pass" || action == "skip") delete held[key]
  # A failure's heading comes last in the events, and first in the text.
  else if (output ~ /^ *--- FAIL/) held[key] = output held[key]
  else if (output !~ /^=== /) held[key] = held[key] output
}

# What is left belongs to tests that never ended.
END { for (key in held) printf "%s", held[key] }
