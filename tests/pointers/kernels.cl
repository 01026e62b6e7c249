// The summaries are model-labelled: worked out from docs/pointer-class.md.
#define NOINLINE __attribute__((noinline))
typedef global struct _counter64_t *counter64_t;
ulong __attribute__((overloadable)) atom_inc(counter64_t c);
ulong __attribute__((overloadable)) atom_dec(counter64_t c);
typedef struct { int cells[40]; } row;
typedef struct { global int *p; } view;
global int total;
constant int squares[4] = {0, 1, 4, 9};
global int unread;

// => %out raw 0, %in cacheable raw 11
kernel void copies(global row *restrict out, global const row *restrict in, int n) {
  row r = in[n];
  r.cells[n] = 0;
  out[0] = r;
}

NOINLINE int deref(view *v) { return v->p[0]; }
// => %out raw 0, %in cacheable raw 11
kernel void views(global int *restrict out, global int *restrict in) {
  view v = {in}, w = v;
  out[0] = deref(&w);
}

// => %out raw 0, @squares constant-pool 8, @total raw 1
kernel void variables(global int *out, int n) {
  out[0] = squares[n];
  total += n;
}

NOINLINE void set(int *p, int v) { *p = v; }
// => %out raw 0, %in raw 1
kernel void generic_addresses(global int *out, global int *in, int n) {
  local int tile[64];
  int own;
  set(tile + n, 1);
  set(&own, 2);
  barrier(CLK_LOCAL_MEM_FENCE);
  out[0] = in[own] + tile[0];
}

// => %picture image 0, %canvas image 0, %in cacheable raw 11, %out raw 1
kernel void images(read_only image2d_t picture, read_write image2d_t canvas,
                   global const int *restrict in, global float4 *out) {
  const sampler_t nearest = CLK_FILTER_NEAREST;
  int2 at = (int2)(in[get_image_width(picture)], 0);
  out[0] = read_imagef(picture, nearest, at);
  write_imagei(canvas, at, (int4)(0));
}

// => %hits byte 13, %pairs byte 14, %in cacheable raw 11
kernel void arenas(global atomic_int *restrict hits, global char2 *restrict pairs,
                   global const int *restrict in) {
  int4 v = vload4(0, in);
  atomic_fetch_add(hits, v.x);
  pairs[v.y] = (char2)(1, 2);
}

// => %up counter 0, %both counter 1, %out raw 0, counter-direction
kernel void counters(counter64_t up, counter64_t both, global ulong *out) {
  out[0] = atom_inc(up) + atom_inc(both) + atom_dec(both);
}
