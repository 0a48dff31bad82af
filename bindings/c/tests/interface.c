// Uses every function of the interface, rightly and wrongly. `.ci/steps/bindings` runs it under AddressSanitizer.

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vplan.h>

#define EXPECT(condition) ((condition) ? (void)0 : fail(__LINE__, #condition))
#define FAILS(call, kind, words) (EXPECT(!(call)), expect_error(__LINE__, VPLAN_ERROR_KIND_##kind, words))
#define MISBUILT(steps, words) (b = vplan_builder_new("f"), steps, FAILS(vplan_builder_finish(b, &error), BUILD, words))
#define I32(value) vplan_int(b, VPLAN_TYPE_I32, value)
#define U64(value) vplan_int(b, VPLAN_TYPE_U64, value)

static vplan_error *error;
static uint64_t error_tag;
static vplan_builder *b;

static void fail(int line, const char *what) {
  fprintf(stderr, "line %d: %s; last error: %s\n", line, what, vplan_error_message(error));
  exit(1);
}

static void expect_error(int line, vplan_error_kind kind, const char *words) {
  if (!error || vplan_error_get_kind(error) != kind || !strstr(vplan_error_message(error), words)) fail(line, words);
  if (!vplan_error_tag(error, &error_tag)) error_tag = 0;
  vplan_error_free(error);
  error = NULL;
}

static vplan_kernel *finish_and_compile(const vplan_options *options) {
  vplan_function *function = vplan_builder_finish(b, &error);
  EXPECT(function && !error);
  vplan_kernel *kernel = vplan_function_jit(function, options, &error);
  EXPECT(kernel);
  vplan_function_free(function);
  return kernel;
}

static void mistakes(void) {
  vplan_builder *other = vplan_builder_new("other");
  vplan_value foreign = vplan_int(other, VPLAN_TYPE_I32, 1), null = {0}, x;
  MISBUILT((I32(1), vplan_unary(b, VPLAN_OP_NEG, foreign)), "`vplan_unary`: an operand belongs to another builder");
  EXPECT(error_tag == 2);
  vplan_builder_free(other);
  MISBUILT((I32(1), vplan_return(b, &foreign, 1)), "another builder");
  MISBUILT(vplan_begin_if(b, null), "an operand is null");
  MISBUILT((x = I32(1), x.handle += 99999, vplan_cast(b, x, VPLAN_TYPE_I8)), "no value");
  MISBUILT(vplan_length(b, (vplan_slice){I32(1).handle}), "no slice");
  MISBUILT((vplan_set_tag(b, 70), vplan_binary(b, VPLAN_OP_ADD, I32(1), U64(1))), "differ");
  EXPECT(error_tag == 70);
  MISBUILT(vplan_unary(b, VPLAN_OP_ADD, I32(1)), "`add` does not take 1");
  MISBUILT(vplan_unary(b, 9999, I32(1)), "9999 is no vplan_op");
  MISBUILT(vplan_parameter(b, "x", 9999), "9999 is no vplan_type");
  MISBUILT(vplan_begin_allow(b, 9999), "9999 is no vplan_permission");
  MISBUILT(vplan_parameter(b, NULL, VPLAN_TYPE_I8), "the name is null");
  MISBUILT(vplan_return(b, NULL, 1), "is null");
  MISBUILT(vplan_int(b, VPLAN_TYPE_U8, 256), "not a value of u8");
  MISBUILT(vplan_float(b, VPLAN_TYPE_U8, 1), "f32 or f64");
  MISBUILT(vplan_end(b), "no block is open");
  MISBUILT(vplan_begin_loop(b), "no `vplan_end`");
  MISBUILT((vplan_begin_loop(b), vplan_begin_else(b)), "`if`");
  MISBUILT(vplan_break(b), "no loop");
  MISBUILT((x = vplan_begin_for(b, I32(0), I32(9)), vplan_end(b), vplan_return(b, &x, 1)), "has ended");

  for (int depth = 128; depth <= 129; depth++) {
    b = vplan_builder_new("deep");
    x = vplan_parameter(b, "x", VPLAN_TYPE_BOOL);
    for (int i = 0; i < depth; i++) vplan_begin_if(b, x);
    for (int i = 0; i < depth; i++) vplan_end(b);
    if (depth == 128) vplan_kernel_free(finish_and_compile(NULL));
    else FAILS(vplan_builder_finish(b, &error), BUILD, "128 deep");
  }
}

static void nulls(void) {
  vplan_value value = vplan_int(NULL, VPLAN_TYPE_I32, 1);
  vplan_set_tag(NULL, 1), vplan_begin_if(NULL, value), vplan_end(NULL);
  FAILS(vplan_builder_finish(NULL, &error), ARGUMENT, "the builder is null");
  FAILS(vplan_builder_finish(vplan_builder_new(NULL), &error), ARGUMENT, "the name is null");
  FAILS(vplan_function_jit(NULL, NULL, &error), ARGUMENT, "the function is null");
  FAILS(vplan_function_compile(NULL, NULL, &error), ARGUMENT, "the function is null");
  FAILS(vplan_kernel_call(NULL, NULL, 0, NULL, 0, &error), ARGUMENT, "the kernel is null");
  FAILS(vplan_options_set_target(NULL, "znver3", &error), ARGUMENT, "null");
  EXPECT(!vplan_function_print(NULL, NULL) && !vplan_options_set_vf(NULL, 4) && !vplan_error_tag(NULL, NULL));
  EXPECT(!vplan_kernel_entry(NULL) && !vplan_kernel_fallback(NULL) && !vplan_kernel_remark(NULL, 0));
  EXPECT(!vplan_remark_text(NULL) && !vplan_remark_vf(NULL) && !vplan_bytes_data(NULL) && !vplan_bytes_size(NULL));
  vplan_builder_free(NULL), vplan_function_free(NULL), vplan_kernel_free(NULL), vplan_options_free(NULL);
  vplan_bytes_free(NULL), vplan_error_free(NULL);
}

// for (i = 0; i < length(x); i++) { require(x[i] >= 0); out[i] = total / x[i]; }
static void calls(void) {
  b = vplan_builder_new("share");
  vplan_slice xs = vplan_slice_parameter(b, "x", VPLAN_TYPE_I32);
  vplan_slice outs = vplan_mutable_slice_parameter(b, "out", VPLAN_TYPE_I32);
  vplan_value whole = vplan_parameter(b, "total", VPLAN_TYPE_I32), i = vplan_begin_for(b, U64(0), vplan_length(b, xs));
  vplan_require(b, vplan_binary(b, VPLAN_OP_GE, vplan_get(b, xs, i), I32(0)), "a negative part");
  vplan_set_tag(b, 17);
  vplan_set(b, outs, i, vplan_binary(b, VPLAN_OP_DIV, whole, vplan_get(b, xs, i)));
  vplan_end(b);
  vplan_kernel *kernel = finish_and_compile(NULL);

  int32_t x[] = {2, 3, 0, -1}, out[4] = {0}, total = 600;
#define CALL(from, count, to, room, type)                                                                       \
  vplan_kernel_call(kernel, (vplan_argument[]){{VPLAN_TYPE_I32, from, count}, {VPLAN_TYPE_I32, to, room},       \
                                               {VPLAN_TYPE_##type, &total, 1}}, 3, NULL, 0, &error)
  FAILS(CALL(x, 4, out, 4, I32), DIVISION_BY_ZERO, "zero");
  EXPECT(error_tag == 17 && out[0] == 300 && out[1] == 200 && out[2] == 0);
  FAILS(CALL(x + 3, 1, out, 4, I32), REQUIREMENT, "a negative part");
  FAILS(CALL(x, 2, out, 1, I32), OUT_OF_BOUNDS, "`out`");
  FAILS(CALL(x, 2, out, 2, U32), SIGNATURE, "`total` is of i32, not u32");
  FAILS(CALL(x, 2, x + 1, 2, I32), SIGNATURE, "overlaps `x`");
  FAILS(CALL(NULL, 2, out, 2, I32), ARGUMENT, "`x` is null");
  FAILS(CALL((char *)x + 1, 2, out, 2, I32), ARGUMENT, "not aligned");
  FAILS(CALL(x, SIZE_MAX, out, 2, I32), ARGUMENT, "longer");
  FAILS(vplan_kernel_call(kernel, NULL, 0, NULL, 0, &error), SIGNATURE, "3 arguments, not 0");
  EXPECT(CALL(NULL, 0, NULL, 0, I32) && CALL(x, 2, x + 2, 2, I32) && x[3] == 200);

  EXPECT(!vplan_kernel_fallback(kernel));
  ((void (*)(const int32_t *, size_t, int32_t *, size_t, int32_t))vplan_kernel_entry(kernel))(x, 2, out, 2, 60);
  EXPECT(out[0] == 30 && out[1] == 20);
  vplan_kernel_free(kernel);
}

// Walks a pointer up to a zero: a one is skipped, and any other number is replaced by its exponential.
static void pointers_and_control(void) {
  b = vplan_builder_new("walk");
  vplan_variable at = vplan_declare(b, "at", vplan_parameter(b, "start", VPLAN_TYPE_POINTER));
  vplan_slice bytes = vplan_skip(b, vplan_slice_parameter(b, "bytes", VPLAN_TYPE_U8), I32(1));
  vplan_begin_loop(b);
  vplan_value here = vplan_read(b, at), x = vplan_load(b, here, VPLAN_TYPE_F64, I32(0));
  vplan_assign(b, at, vplan_offset(b, here, VPLAN_TYPE_F64, I32(1)));
  vplan_begin_if(b, vplan_binary(b, VPLAN_OP_EQ, x, vplan_float(b, VPLAN_TYPE_F64, 1)));
  vplan_continue(b);
  vplan_begin_else(b);
  vplan_begin_if(b, vplan_binary(b, VPLAN_OP_EQ, vplan_reinterpret(b, x, VPLAN_TYPE_U64), U64(0)));
  vplan_break(b);
  vplan_end(b), vplan_end(b);
  vplan_store(b, here, VPLAN_TYPE_F64, I32(0), vplan_unary(b, VPLAN_OP_EXP, x));
  vplan_end(b);
  vplan_value word = vplan_get_unaligned(b, bytes, I32(0), VPLAN_TYPE_U16), yes = vplan_int(b, VPLAN_TYPE_BOOL, 1);
  vplan_return(b, (vplan_value[]){vplan_read(b, at), word, vplan_ternary(b, VPLAN_OP_SELECT, yes, I32(-4), I32(5))}, 3);
  vplan_kernel *kernel = finish_and_compile(NULL);

  double numbers[] = {2, 1, 0, 3}, *start = numbers, *end = NULL;
  uint16_t read = 0;
  int32_t chosen = 0;
  vplan_argument arguments[] = {{VPLAN_TYPE_POINTER, &start, 1}, {VPLAN_TYPE_U8, "\1\2\3", 3}};
  vplan_argument results[] = {{VPLAN_TYPE_POINTER, &end, 1}, {VPLAN_TYPE_U16, &read, 1}, {VPLAN_TYPE_I32, &chosen, 1}};
  FAILS(vplan_kernel_call(kernel, arguments, 2, results, 2, &error), SIGNATURE, "3 results, not 2");
  EXPECT(vplan_kernel_call(kernel, arguments, 2, results, 3, &error));
  EXPECT(end == numbers + 3 && read == 0x302 && chosen == -4);
  EXPECT(fabs(numbers[0] - exp(2)) < 1e-14 && numbers[1] == 1 && numbers[3] == 3);
  vplan_kernel_free(kernel);
}

static void halves(void) {
  b = vplan_builder_new("halves");
  vplan_value x = vplan_get(b, vplan_slice_parameter(b, "x", VPLAN_TYPE_F16), I32(0));
  vplan_value y = vplan_parameter(b, "y", VPLAN_TYPE_BF16);
  vplan_value sum = vplan_binary(b, VPLAN_OP_ADD, vplan_cast(b, x, VPLAN_TYPE_F32), vplan_cast(b, y, VPLAN_TYPE_F32));
  vplan_return(b, (vplan_value[]){vplan_cast(b, sum, VPLAN_TYPE_F16)}, 1);
  vplan_kernel *kernel = finish_and_compile(NULL);
  uint16_t one = 0x3c00, two = 0x4000, three = 0;
  vplan_argument arguments[] = {{VPLAN_TYPE_F16, &one, 1}, {VPLAN_TYPE_BF16, &two, 1}};
  EXPECT(vplan_kernel_call(kernel, arguments, 2, &(vplan_argument){VPLAN_TYPE_F16, &three, 1}, 1, &error));
  EXPECT(three == 0x4200);
  vplan_kernel_free(kernel);
}

static void build_product(bool may_reorder) {
  b = vplan_builder_new("product");
  vplan_slice x = vplan_slice_parameter(b, "x", VPLAN_TYPE_F32);
  vplan_variable product = vplan_declare(b, "product", vplan_float(b, VPLAN_TYPE_F32, 1));
  vplan_begin_allow(b, may_reorder ? VPLAN_PERMISSION_REASSOCIATE : VPLAN_PERMISSION_CONTRACT);
  vplan_set_tag(b, 5);
  vplan_value i = vplan_begin_for(b, U64(0), vplan_length(b, x));
  vplan_expect_iterations(b, 1000);
  vplan_set_tag(b, 6);
  vplan_assign(b, product, vplan_binary(b, VPLAN_OP_MUL, vplan_read(b, product), vplan_get(b, x, i)));
  vplan_end(b), vplan_end(b);
  vplan_value result = vplan_read(b, product);
  vplan_return(b, &result, 1);
}

static void options_and_remarks(void) {
  vplan_options *options = vplan_options_new();
  FAILS(vplan_options_set_target(options, "abacus", &error), UNKNOWN_TARGET, "abacus");
  EXPECT(vplan_options_set_target(options, "haswell", &error) && !vplan_options_set_tail(options, 9999));
  uint64_t tag = 0;
  build_product(false);
  vplan_kernel *kernel = finish_and_compile(options);
  const vplan_remark *remark = vplan_kernel_remark(kernel, 0);
  EXPECT(vplan_remark_declined(remark) && !vplan_remark_vf(remark) && strstr(vplan_remark_text(remark), "scalar"));
  EXPECT(vplan_remark_blocker(remark, &tag) && tag && !vplan_kernel_remark(kernel, 1));
  vplan_kernel_free(kernel);

  EXPECT(vplan_options_set_vf(options, 4) && vplan_options_set_uf(options, 2) && vplan_options_set_force(options, true));
  EXPECT(vplan_options_set_tail(options, VPLAN_TAIL_EPILOGUE) && vplan_options_set_read_past_exit(options, false));
  EXPECT(vplan_options_set_explain(options, true));
  build_product(true);
  remark = vplan_kernel_remark(kernel = finish_and_compile(options), 0);
  EXPECT(vplan_remark_vf(remark) == 4 && vplan_remark_uf(remark) == 2 && !vplan_remark_declined(remark));
  EXPECT(vplan_remark_tag(remark, &tag) && tag == 5 && strstr(vplan_remark_plan(remark), "vector.body"));
  vplan_kernel_free(kernel);

  build_product(true);
  vplan_function *function = vplan_builder_finish(b, NULL);
  vplan_bytes *made[] = {vplan_function_compile(function, options, NULL), vplan_function_print(function, NULL),
                         vplan_function_disassemble(function, options, NULL), NULL};
  EXPECT(vplan_options_set_vectorize(options, false));
  made[3] = vplan_function_disassemble(function, options, NULL);
  EXPECT(vplan_bytes_size(made[0]) > 64 && !memcmp(vplan_bytes_data(made[0]), "\177ELF", 4));
  EXPECT(strstr(vplan_bytes_data(made[1]), "fmul") && strlen(vplan_bytes_data(made[1])) == vplan_bytes_size(made[1]));
  EXPECT(strstr(vplan_bytes_data(made[2]), "vmulps") && !strstr(vplan_bytes_data(made[3]), "vmulps"));
  for (int i = 0; i < 4; i++) vplan_bytes_free(made[i]);
  vplan_function_free(function), vplan_options_free(options);
}

int main(void) {
  mistakes(), nulls(), calls(), pointers_and_control(), halves(), options_and_remarks();
  puts("the C interface passes");
}
