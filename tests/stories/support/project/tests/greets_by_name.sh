#!/bin/sh
. src/greet.sh
greet reader
[ "$(greet reader)" = "Hello, reader" ]
