#!/bin/sh
# Writes src/agent/prices.json from the price table in a release of litellm. It needs pip, unzip and jq.
#
#   prices.sh VERSION
set -eu
version=${1:?Name a release of litellm, such as 1.115.1}
cd "$(dirname "$0")/.."
download=$(mktemp -d)
trap 'rm -r "$download"' EXIT

python3 -m pip download --quiet --no-deps --only-binary :all: --dest "$download" "litellm==$version"
unzip -p "$download"/litellm-*.whl litellm/model_prices_and_context_window_backup.json >"$download/table.json"

jq --raw-output --arg version "$version" '
  def per_million: . * 1e12 | round / 1e6;

  # The rates whose names end in $tier. A model with no rate for its cache pays the rate for input.
  def rates($tier):
    .["input_cost_per_token" + $tier] as $input
    | (.["cache_creation_input_token_cost" + $tier] // $input) as $cache_write
    | {
        input: $input,
        cached_input: (.["cache_read_input_token_cost" + $tier] // $input),
        cache_write: $cache_write,
        long_cache_write: (.["cache_creation_input_token_cost_above_1hr" + $tier]
          // .["cache_creation_input_token_cost_above_12hr" + $tier] // $cache_write),
        output: .["output_cost_per_token" + $tier]
      }
    | map_values(per_million);

  def long_context:
    ([keys[] | capture("^input_cost_per_token_above_(?<thousands>[0-9]+)k_tokens$").thousands] | first) as $thousands
    | if $thousands
      then {long_context: {above: ($thousands | tonumber * 1000), rates: rates("_above_\($thousands)k_tokens")}}
      else {} end;

  with_entries(
    select(.value.litellm_provider | IN("anthropic", "openai"))
    | select((.value.mode | IN("chat", "responses")) and .value.input_cost_per_token)
    | select(.key | test("^ft:|audio|search") | not)
    | .value |= {reasons: (.supports_reasoning == true), rates: rates("")} + long_context
  )
  # Models that litellm may lack. Claude Code 2.1.358 reports the same costs for them as for their predecessors.
  | {"claude-opus-5-6": .["claude-opus-5-5"], "claude-sonnet-5-6": .["claude-sonnet-5-5"]} + .
  | [to_entries | sort_by(.key)[] | "\(.key | tojson): \(.value | tojson)"]
  | "{\"source\": \"Made by scripts/prices.sh from litellm \($version), Copyright (c) 2023 Berri AI, MIT License.\",",
    "\"models\": {", join(",\n"), "}}"
' "$download/table.json" >"$download/prices.json"
mv "$download/prices.json" src/agent/prices.json
