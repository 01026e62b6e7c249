; out[i] = the average of in[i], in[i + 1] and in[i + 2], weighted 1-2-1, a vector at a time.

target datalayout = "e-m:e-p:32:32:32-a:0-n16:32-i64:64:64-i32:32:32-i16:16:16-i1:8:8-f32:32:32-f64:64:64-v32:32:32-v64:64:64-v512:512:512-v1024:1024:1024-v2048:2048:2048"
target triple = "hexagon-unknown-linux-musl"

define void @blur(ptr noalias %out, ptr noalias %in, i32 %bytes) #0 {
entry:
  br label %loop

loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %at.left = getelementptr inbounds i8, ptr %in, i32 %i
  %at.centre = getelementptr inbounds i8, ptr %at.left, i32 1
  %at.right = getelementptr inbounds i8, ptr %at.left, i32 2
  %left = load <32 x i32>, ptr %at.left, align 1
  %centre = load <32 x i32>, ptr %at.centre, align 1
  %right = load <32 x i32>, ptr %at.right, align 1
  %sides = call <32 x i32> @llvm.hexagon.V6.vavgub.128B(<32 x i32> %left, <32 x i32> %right)
  %blurred = call <32 x i32> @llvm.hexagon.V6.vavgub.128B(<32 x i32> %sides, <32 x i32> %centre)
  %at.out = getelementptr inbounds i8, ptr %out, i32 %i
  store <32 x i32> %blurred, ptr %at.out, align 128
  %next = add nuw nsw i32 %i, 128
  %more = icmp slt i32 %next, %bytes
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

declare <32 x i32> @llvm.hexagon.V6.vavgub.128B(<32 x i32>, <32 x i32>) #1

attributes #0 = { nounwind "target-cpu"="hexagonv66" "target-features"="+hvxv66,+hvx-length128b" }
attributes #1 = { nounwind willreturn memory(none) }
