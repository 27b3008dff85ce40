;; A component for tests to fill in: they replace the words in capitals. Its imports are of several
;; versions of WASI 0.2, as those of real toolchains are.
(component
  (import "wasi:io/error@0.2.0" (instance $error (export "error" (type (sub resource)))))
  (alias export $error "error" (type $error))
  (import "wasi:io/poll@0.2.3" (instance $poll
    (export "pollable" (type $pollable (sub resource)))
    (export "[method]pollable.ready" (func (param "self" (borrow $pollable)) (result bool)))
    (export "[method]pollable.block" (func (param "self" (borrow $pollable))))
    (export "poll" (func (param "in" (list (borrow $pollable))) (result (list u32))))))
  (alias export $poll "pollable" (type $pollable))
  (import "wasi:io/streams@0.2.6" (instance $streams
    (export "output-stream" (type $output (sub resource)))
    (type $variant (variant (case "last-operation-failed" (own $error)) (case "closed")))
    (export "stream-error" (type $failure (eq $variant)))
    (export "[method]output-stream.write"
      (func (param "self" (borrow $output)) (param "contents" (list u8)) (result (result (error $failure)))))
    (export "[method]output-stream.write-zeroes"
      (func (param "self" (borrow $output)) (param "len" u64) (result (result (error $failure)))))
    (export "[method]output-stream.subscribe" (func (param "self" (borrow $output)) (result (own $pollable))))))
  (alias export $streams "output-stream" (type $output))
  (import "wasi:cli/stdout@0.2.9" (instance $stdout (export "get-stdout" (func (result (own $output))))))
  (import "wasi:cli/exit@0.2.12" (instance $exit (export "exit-with-code" (func (param "status-code" u8)))))
  (import "wasi:clocks/monotonic-clock@0.2.10" (instance $clock
    (export "now" (func (result u64)))
    (export "subscribe-duration" (func (param "when" u64) (result (own $pollable))))))
  (import "wasi:random/random@0.2.99" (instance $random
    (export "get-random-bytes" (func (param "len" u64) (result (list u8))))))
  (import "wasi:http/types@0.2.10" (instance $http
    (export "fields" (type $fields (sub resource)))
    (export "[constructor]fields" (func (result (own $fields))))))
  (import "strategy:host/tools@1.0.0" (instance $tools
    (export "dispatch" (func (param "request" string) (result string)))))
  (import "strategy:host/outcome@1.0.0" (instance $outcome
    (export "output" (func (param "json" string)))
    (export "fail" (func (param "error" string)))))

  ;; What the host returns goes at 32768, each time over the last.
  (core module $heap
    (memory (export "memory") 1)
    (func (export "realloc") (param i32 i32 i32 i32) (result i32) (i32.const 32768)))
  (core instance $heap (instantiate $heap))
  (alias core export $heap "memory" (core memory $memory))
  (alias core export $heap "realloc" (core func $realloc))

  (core func $ready (canon lower (func $poll "[method]pollable.ready")))
  (core func $block (canon lower (func $poll "[method]pollable.block")))
  (core func $poll (canon lower (func $poll "poll") (memory $memory) (realloc $realloc)))
  (core func $drop_pollable (canon resource.drop $pollable))
  (core func $write (canon lower (func $streams "[method]output-stream.write") (memory $memory)))
  (core func $write_zeroes (canon lower (func $streams "[method]output-stream.write-zeroes") (memory $memory)))
  (core func $subscribe (canon lower (func $streams "[method]output-stream.subscribe")))
  (core func $drop_output (canon resource.drop $output))
  (core func $stdout (canon lower (func $stdout "get-stdout")))
  (core func $exit (canon lower (func $exit "exit-with-code")))
  (core func $now (canon lower (func $clock "now")))
  (core func $timer (canon lower (func $clock "subscribe-duration")))
  (core func $random (canon lower (func $random "get-random-bytes") (memory $memory) (realloc $realloc)))
  (core func $http_fields (canon lower (func $http "[constructor]fields")))
  (core func $dispatch (canon lower (func $tools "dispatch") (memory $memory) (realloc $realloc)))
  (core func $output (canon lower (func $outcome "output") (memory $memory)))
  (core func $fail (canon lower (func $outcome "fail") (memory $memory)))

  ITEMS

  (core module $main
    (import "heap" "memory" (memory 1))
    (import "" "ready" (func $ready (param i32) (result i32)))
    (import "" "block" (func $block (param i32)))
    (import "" "poll" (func $poll (param i32 i32 i32)))
    (import "" "drop_pollable" (func $drop_pollable (param i32)))
    (import "" "write" (func $write (param i32 i32 i32 i32)))
    (import "" "write_zeroes" (func $write_zeroes (param i32 i64 i32)))
    (import "" "subscribe" (func $subscribe (param i32) (result i32)))
    (import "" "drop_output" (func $drop_output (param i32)))
    (import "" "stdout" (func $stdout (result i32)))
    (import "" "exit" (func $exit (param i32)))
    (import "" "now" (func $now (result i64)))
    (import "" "timer" (func $timer (param i64) (result i32)))
    (import "" "random" (func $random (param i64 i32)))
    (import "" "http_fields" (func $http_fields (result i32)))
    (import "" "dispatch" (func $dispatch (param i32 i32 i32)))
    (import "" "output" (func $output (param i32 i32)))
    (import "" "fail" (func $fail (param i32 i32)))
    (data (i32.const 0) "DATA")
    (func $print (param $at i32) (param $length i32) (local $stream i32)
      (call $write (local.tee $stream (call $stdout)) (local.get $at) (local.get $length) (i32.const 2048))
      (call $drop_output (local.get $stream)))
    (func $print_digit (param $digit i32)
      (i32.store8 (i32.const 2060) (i32.add (i32.const 48) (local.get $digit)))
      (call $print (i32.const 2060) (i32.const 1)))
    (func $recurse (call $recurse))
    (func (export "run") (result i32) (local $n i32) (local $time i64)
      BODY
      (i32.const 0)))
  (core instance $main (instantiate $main
    (with "heap" (instance $heap))
    (with "" (instance
      (export "ready" (func $ready)) (export "block" (func $block)) (export "poll" (func $poll))
      (export "drop_pollable" (func $drop_pollable)) (export "write" (func $write))
      (export "write_zeroes" (func $write_zeroes)) (export "subscribe" (func $subscribe))
      (export "drop_output" (func $drop_output)) (export "stdout" (func $stdout))
      (export "exit" (func $exit)) (export "now" (func $now)) (export "timer" (func $timer))
      (export "random" (func $random)) (export "http_fields" (func $http_fields))
      (export "dispatch" (func $dispatch)) (export "output" (func $output)) (export "fail" (func $fail))))))

  (func $run (result (result)) (canon lift (core func $main "run")))
  (instance $command (export "run" (func $run)))
  (export "wasi:cli/run@0.2.1" (instance $command)))
