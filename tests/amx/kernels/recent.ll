; Each of the later AMX instructions, with APX's registers on offer.

target triple = "x86_64-unknown-linux-gnu"

define void @recent(ptr %p, i32 %row) #0 {
  %a = call x86_amx @llvm.x86.tileloaddrs64.internal(i16 16, i16 64, ptr %p, i64 64)
  %b = call x86_amx @llvm.x86.tileloaddrst164.internal(i16 16, i16 64, ptr %p, i64 64)
  %c0 = call x86_amx @llvm.x86.tilezero.internal(i16 16, i16 64)
  %c1 = call x86_amx @llvm.x86.tdpfp16ps.internal(i16 16, i16 64, i16 64, x86_amx %c0, x86_amx %a, x86_amx %b)
  %c2 = call x86_amx @llvm.x86.tcmmimfp16ps.internal(i16 16, i16 64, i16 64, x86_amx %c1, x86_amx %a, x86_amx %b)
  %c3 = call x86_amx @llvm.x86.tcmmrlfp16ps.internal(i16 16, i16 64, i16 64, x86_amx %c2, x86_amx %a, x86_amx %b)
  %c4 = call x86_amx @llvm.x86.tdpbf8ps.internal(i16 16, i16 64, i16 64, x86_amx %c3, x86_amx %a, x86_amx %b)
  %c5 = call x86_amx @llvm.x86.tdpbhf8ps.internal(i16 16, i16 64, i16 64, x86_amx %c4, x86_amx %a, x86_amx %b)
  %c6 = call x86_amx @llvm.x86.tdphbf8ps.internal(i16 16, i16 64, i16 64, x86_amx %c5, x86_amx %a, x86_amx %b)
  %c7 = call x86_amx @llvm.x86.tdphf8ps.internal(i16 16, i16 64, i16 64, x86_amx %c6, x86_amx %a, x86_amx %b)
  %c8 = call x86_amx @llvm.x86.tmmultf32ps.internal(i16 16, i16 64, i16 64, x86_amx %c7, x86_amx %a, x86_amx %b)
  %r0 = call <16 x i32> @llvm.x86.tilemovrow.internal(i16 16, i16 64, x86_amx %c8, i32 3)
  store volatile <16 x i32> %r0, ptr %p
  %r1 = call <16 x i32> @llvm.x86.tilemovrow.internal(i16 16, i16 64, x86_amx %c8, i32 %row)
  store volatile <16 x i32> %r1, ptr %p
  %r2 = call <16 x float> @llvm.x86.tcvtrowd2ps.internal(i16 16, i16 64, x86_amx %c8, i32 3)
  store volatile <16 x float> %r2, ptr %p
  %r3 = call <16 x float> @llvm.x86.tcvtrowd2ps.internal(i16 16, i16 64, x86_amx %c8, i32 %row)
  store volatile <16 x float> %r3, ptr %p
  %r4 = call <32 x bfloat> @llvm.x86.tcvtrowps2bf16h.internal(i16 16, i16 64, x86_amx %c8, i32 3)
  store volatile <32 x bfloat> %r4, ptr %p
  %r5 = call <32 x bfloat> @llvm.x86.tcvtrowps2bf16h.internal(i16 16, i16 64, x86_amx %c8, i32 %row)
  store volatile <32 x bfloat> %r5, ptr %p
  %r6 = call <32 x bfloat> @llvm.x86.tcvtrowps2bf16l.internal(i16 16, i16 64, x86_amx %c8, i32 3)
  store volatile <32 x bfloat> %r6, ptr %p
  %r7 = call <32 x bfloat> @llvm.x86.tcvtrowps2bf16l.internal(i16 16, i16 64, x86_amx %c8, i32 %row)
  store volatile <32 x bfloat> %r7, ptr %p
  %r8 = call <32 x half> @llvm.x86.tcvtrowps2phh.internal(i16 16, i16 64, x86_amx %c8, i32 3)
  store volatile <32 x half> %r8, ptr %p
  %r9 = call <32 x half> @llvm.x86.tcvtrowps2phh.internal(i16 16, i16 64, x86_amx %c8, i32 %row)
  store volatile <32 x half> %r9, ptr %p
  %r10 = call <32 x half> @llvm.x86.tcvtrowps2phl.internal(i16 16, i16 64, x86_amx %c8, i32 3)
  store volatile <32 x half> %r10, ptr %p
  %r11 = call <32 x half> @llvm.x86.tcvtrowps2phl.internal(i16 16, i16 64, x86_amx %c8, i32 %row)
  store volatile <32 x half> %r11, ptr %p
  call void @llvm.x86.tilestored64.internal(i16 16, i16 64, ptr %p, i64 64, x86_amx %c8)
  ret void
}

attributes #0 = { noinline optnone "target-features"="+amx-tile,+amx-movrs,+amx-tf32,+amx-fp8,+amx-fp16,+amx-complex,+amx-avx512,+avx10.2,+egpr" }
