/* Tests a backend that is written in C against the suite, and then runs a layer of its own. */
#include <linsparse/c_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static linsparse_error error;

static void require(linsparse_status status) {
  if (status == LINSPARSE_OK) return;
  fprintf(stderr, "error %d: %s\n", (int)status, error.message);
  exit(2);
}

/* Put yours here. This one decodes the weight, and hands it to the reference. */
static void backend(const linsparse_case* c, uint16_t* output) {
  int8_t* dense = malloc((size_t)(c->weight.n * c->weight.k));
  require(linsparse_decompress(&c->weight, dense, NULL, &error));
  require(linsparse_reference_linear(c->x, c->m, dense, c->weight.n, c->weight.k, c->bias,
                                     c->deq_scale, output, NULL, &error));
  free(dense);
}

static int passes(const char* name) {
  const linsparse_case* c = NULL;
  linsparse_comparison comparison;
  require(linsparse_case_create(name, 1, &c, &error));
  uint16_t* output = malloc((size_t)(c->m * c->weight.n) * sizeof *output);
  backend(c, output);
  require(linsparse_case_check(c, output, "exact", &comparison, NULL, &error));
  if (!comparison.passed) printf("%s (%s)\n%s", c->name, c->covers, comparison.report);
  free(output);
  linsparse_case_destroy(c);
  return comparison.passed != 0;
}

/* Compresses a 2 x 3 weight and runs it as a layer, which gives 7 and 16. */
static int layer_is_right(void) {
  const int8_t dense[] = {1, 2, 3, 4, 5, 6};
  const int8_t x[] = {2, 4, 6};
  const uint64_t deq_scale[] = {linsparse_make_deq_scale(0.25F), linsparse_make_deq_scale(0.25F)};
  const uint16_t expected[] = {0x4700, 0x4C00};
  uint16_t output[2];

  int64_t size = 0;
  require(linsparse_compress_bound(2, 3, &size, &error));
  int8_t* buffer = malloc((size_t)size);
  linsparse_weight weight;
  require(linsparse_compress(dense, 2, 3, "low", buffer, size, &weight, NULL, &error));

  linsparse_layer* layer = NULL;
  require(linsparse_layer_create(&weight, NULL, deq_scale, NULL, &layer, NULL, &error));
  free(buffer);
  require(linsparse_layer_run(layer, x, 1, output, &error));
  linsparse_layer_destroy(layer);
  return memcmp(output, expected, sizeof expected) == 0;
}

int main(void) {
  int cases = 0;
  int right = 0;
  for (const char* name; (name = linsparse_case_name(cases, 0)) != NULL; ++cases) {
    right += passes(name);
  }
  printf("The backend is right in %d of %d cases.\n", right, cases);
  return right == cases && layer_is_right() ? 0 : 1;
}
