#!/bin/sh
# An MCP server on standard input and output. Its one tool, `lookup`, answers with $1 and $SECOND.
while read -r request; do
  case $request in
    *'"method":"initialize"'*)
      result='{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"glossary","version":"1"}}' ;;
    *'"method":"tools/list"'*)
      result='{"tools":[{"name":"lookup","description":"Looks it up","inputSchema":{"type":"object","properties":{}}}]}' ;;
    *'"method":"tools/call"'*)
      result='{"content":[{"type":"text","text":"'"$1 $SECOND"'"}]}' ;;
    *) result='{}' ;;
  esac
  id=$(printf %s "$request" | sed -nE 's/.*"id":("[^"]*"|[0-9]+).*/\1/p')
  [ -z "$id" ] || printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done
