%nest = type { i32, {}, [2 x <2 x i16>] }

declare <2 x i32> @llvm.genx.rdregioni.v2i32.v4i32.i16(<4 x i32>, i32, i32, i32, i16, i32)
declare <4 x i32> @llvm.genx.wrregioni.v4i32.v2i32.i16.v2i1(<4 x i32>, <2 x i32>, i32, i32, i32, i16, i32, <2 x i1>)
declare <2 x i1> @llvm.genx.rdpredregion.v2i1.v4i1(<4 x i1>, i32)
declare <4 x i1> @llvm.genx.wrpredregion.v4i1.v2i1(<4 x i1>, <2 x i1>, i32)
declare void @llvm.masked.store.v4i32.p0(<4 x i32>, ptr, i32, <4 x i1>)
declare <4 x i32> @pure(<4 x i32>) nounwind willreturn memory(none)
declare <4 x i32> @may_loop(<4 x i32>) nounwind memory(none)
declare void @take({})
declare i32 @personality(...)

define i32 @cycle(<4 x i32> %a, i1 %again) {
entry:
  br label %loop
loop:
  %v = phi <4 x i32> [ %a, %entry ], [ %w, %loop ]
  %turned = shufflevector <4 x i32> %v, <4 x i32> %a, <4 x i32> <i32 1, i32 0, i32 poison, i32 7>
  %last = extractelement <4 x i32> %v, i32 3
  %square = mul i32 %last, %last
  %w = insertelement <4 x i32> %turned, i32 %square, i32 3
  br i1 %again, label %loop, label %done
done:
  %r = extractelement <4 x i32> %w, i32 0
  ret i32 %r
}

define <2 x i32> @regions(<4 x i32> %old, <2 x i32> %new, <4 x i1> %p, <2 x i1> %q) {
  %pq = call <4 x i1> @llvm.genx.wrpredregion.v4i1.v2i1(<4 x i1> %p, <2 x i1> %q, i32 2)
  %on = call <2 x i1> @llvm.genx.rdpredregion.v2i1.v4i1(<4 x i1> %pq, i32 1)
  %maybe = call <4 x i32> @llvm.genx.wrregioni.v4i32.v2i32.i16.v2i1(<4 x i32> %old, <2 x i32> %new, i32 0, i32 2, i32 1, i16 4, i32 undef, <2 x i1> %on)
  %missed = call <4 x i32> @llvm.genx.wrregioni.v4i32.v2i32.i16.v2i1(<4 x i32> %maybe, <2 x i32> %new, i32 0, i32 2, i32 1, i16 4, i32 undef, <2 x i1> <i1 false, i1 true>)
  %r = call <2 x i32> @llvm.genx.rdregioni.v2i32.v4i32.i16(<4 x i32> %missed, i32 0, i32 2, i32 1, i16 0, i32 undef)
  ret <2 x i32> %r
}

define i16 @aggregates(i32 %x) {
  %s = insertvalue %nest { i32 1, {} {}, [2 x <2 x i16>] [<2 x i16> <i16 2, i16 3>, <2 x i16> splat (i16 4)] }, i32 %x, 0
  %nothing = extractvalue %nest %s, 1
  call void @take({} %nothing)
  %v = extractvalue %nest %s, 2, 1
  %r = extractelement <2 x i16> %v, i32 1
  ret i16 %r
}

define void @calls(<4 x i32> %a, <4 x i32> %b, ptr %out) personality ptr @personality {
  %slot = alloca i32
  %unused = call <4 x i32> @pure(<4 x i32> %a)
  %kept = call <4 x i32> @may_loop(<4 x i32> zeroinitializer)
  %masked = and <4 x i32> %b, <i32 0, i32 1, i32 2, i32 3>
  %arm = select <4 x i1> <i1 true, i1 true, i1 false, i1 false>, <4 x i32> %masked, <4 x i32> %a
  call void @llvm.masked.store.v4i32.p0(<4 x i32> %arm, ptr %out, i32 4, <4 x i1> <i1 true, i1 true, i1 false, i1 false>)
  %thrown = invoke <4 x i32> @pure(<4 x i32> %kept) to label %done unwind label %pad
done:
  ret void
pad:
  %caught = landingpad { ptr, i32 } cleanup
  ret void
}

define i8 @numbered(<2 x i8> %0, i8 %1) {
  %3 = add i8 %1, 1
  %4 = insertelement <2 x i8> %0, i8 %3, i32 1
  switch i8 %1, label %7 [ i8 0, label %7 ]
5:
  %6 = add i8 %3, %6
  br label %7
7:
  %8 = phi <2 x i8> [ <i8 1, i8 2>, %2 ], [ <i8 1, i8 2>, %2 ], [ %4, %5 ]
  %9 = add <2 x i8> %8, %4
  %10 = extractelement <2 x i8> %9, i32 0
  ret i8 %10
}
