target triple = "armv7a-linux-gnueabihf"

define i64 @sum(i64 %a, i64 %b, i64 %c) {
  %both = add i64 %a, %b
  %rest = sub i64 %both, %c
  ret i64 %rest
}
