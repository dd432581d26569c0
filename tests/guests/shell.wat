;; The smallest deciding policy, with three holes for a test to fill. All its results are zeroes:
;; an empty name, and no answers.
(module
  (memory (export "memory") 1)
  (global $free (mut i32) (i32.const 64))
  (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32)
    (global.get $free)
    (global.set $free (i32.add (global.get $free) (i32.const 512))))
  (func $recurse (call $recurse))
  (func $start
    ;; START
  )
  (start $start)
  (func (export "hwpolicy:policy/plugin@1.0.0#configure") (param i32 i32) (result i32)
    ;; CONFIGURE
    (i32.const 0))
  (func (export "hwpolicy:policy/decide@1.0.0#decide") (param i32 i32 i32 i32 i32 i32) (result i32)
    ;; DECIDE
    (i32.const 0)))
