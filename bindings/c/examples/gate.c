// A noise gate: silences the samples that are no louder than a threshold, and counts the others.

#include <stdio.h>
#include <vplan.h>

static vplan_function *build_gate(vplan_error **error) {
  vplan_builder *b = vplan_builder_new("gate");
  vplan_slice samples = vplan_slice_parameter(b, "samples", VPLAN_TYPE_F32);
  vplan_value threshold = vplan_parameter(b, "threshold", VPLAN_TYPE_F32);
  vplan_slice out = vplan_mutable_slice_parameter(b, "out", VPLAN_TYPE_F32);
  vplan_value zero = vplan_int(b, VPLAN_TYPE_U64, 0), one = vplan_int(b, VPLAN_TYPE_U64, 1);
  vplan_variable count = vplan_declare(b, "count", zero);

  vplan_value i = vplan_begin_for(b, zero, vplan_length(b, samples));
  vplan_value sample = vplan_get(b, samples, i);
  vplan_begin_if(b, vplan_binary(b, VPLAN_OP_GT, vplan_unary(b, VPLAN_OP_ABS, sample), threshold));
  vplan_set(b, out, i, sample);
  vplan_assign(b, count, vplan_binary(b, VPLAN_OP_ADD, vplan_read(b, count), one));
  vplan_begin_else(b);
  vplan_set(b, out, i, vplan_float(b, VPLAN_TYPE_F32, 0));
  vplan_end(b);
  vplan_end(b);

  vplan_value result = vplan_read(b, count);
  vplan_return(b, &result, 1);
  return vplan_builder_finish(b, error);
}

int main(void) {
  float samples[1000], out[1000], threshold = 7.5f;
  for (int i = 0; i < 1000; i++) samples[i] = (float)(i % 20 - 10);
  uint64_t count = 0;
  vplan_argument arguments[] = {
      {VPLAN_TYPE_F32, samples, 1000}, {VPLAN_TYPE_F32, &threshold, 1}, {VPLAN_TYPE_F32, out, 1000}};
  vplan_argument result = {VPLAN_TYPE_U64, &count, 1};

  vplan_error *error = NULL;
  vplan_function *gate = build_gate(&error);
  vplan_kernel *kernel = gate ? vplan_function_jit(gate, NULL, &error) : NULL;
  if (kernel && vplan_kernel_call(kernel, arguments, 3, &result, 1, &error)) {
    printf("%s\n", vplan_remark_text(vplan_kernel_remark(kernel, 0)));
    printf("%d samples are loud\n", (int)count);
  } else {
    fprintf(stderr, "%s\n", vplan_error_message(error));
  }
  vplan_error_free(error);
  vplan_kernel_free(kernel);
  vplan_function_free(gate);
  return count == 250 && out[997] == 0 && out[998] == 8 ? 0 : 1;
}
