// Domains, dense and sparse arrays, and their files. It writes one into the current folder.
#include <sstream>
#include <vector>

#include "tour.hpp"

namespace tour {
namespace {

using namespace corbel;

void domains() {
  const range all{0, 12};
  const distribution_options on_first{.locales = {0}, .grid = {1}, .boundaries = {}, .periodic = {}};
  const auto first_locale = [](index_t /*tile*/) { return 0; };
  for (const domain<1>& each : {local(all), block(all, on_first), cyclic(all), block_cyclic(all, 2), stencil(all, 1),
                                replicated(all), tiled(all, 3, first_locale)}) {
    expect(each.size() == 12 && each.indices() == all && each.owner(0) == 0 && aligned(each.slice(range{0, 6}), each));
    const owned_indices<1> own = each.local_indices();
    expect(!own.empty() && own.size() <= own.bounds().size() && *own.begin() == 0);
  }
}

void dense() {
  const domain<2> space = stencil(box<2>{{0, 6}, {0, 6}}, 1, {.periodic = {true, true}});
  array<index_t, 2> a{space, "a", 1};
  array<index_t, 2> b = a.clone("b");
  forall(space, with(out(b), in(a)), [](index_t i, index_t j, auto y, auto x) { y(i, j) = x(i - 1, j) + i; });
  forall_chunks(space, with(inout(a, no_halo)), [](const box<2>& chunk, const local_view<index_t, 2>& x) {
    expect(chunk.size() > 0 && x.strides()[1] == 1 && x.data() != nullptr && x.indices().size() >= chunk.size());
  });
  const array_ref<index_t, 2> whole_of_b = b.ref();
  coforall_locales([space, whole_of_b] {
    forall(world(), space, with(inout(whole_of_b)), [](index_t i, index_t j, auto y) { y(i, j) -= 1; });
  });
  const array_slice<index_t> row = b.fix<0>(3);
  const strided_slice<index_t> column = whole_of_b.fix<1>(0);
  expect(sum(row) == 18 && corbel::reduce(column, maximum()) == 5 && b.local(in).halo()[0] == 1);

  array<index_t> line{cyclic(range{0, 6}), "line"};
  assign(line, column);
  expect(inclusive_scan(line, line) == 15 && line.get(2) == 3 && line.storage(in).data() != nullptr);
  fill(line, 1);
  line.put(0, 2);
  expect(line.fetch_add(0, -1) == 2 && corbel::exclusive_scan(line, line, std::plus<>(), 0) == 6);
  std::ostringstream text;
  text << line.slice(range{2, 5}).reindex(range{0, 3});
  expect(text.str() == "[2 3 4]");

  array<index_t> picked{line.domain(), "picked"};
  const index_plan plan(line.domain(), line);
  gather(picked, line, plan);
  scatter(picked, line, line, std::plus<>());
  expect(sum(picked) == 30);

  save_npy("tour.npy", picked);
  load_npy(line, "tour.npy");
  const npy_contents found = describe_npy("tour.npy");
  expect(found.type == "int64" && found.shape.size() == 1 && npy_indices("tour.npy") == range{0, 6} && sum(line) == 30);
}

void sparse() {
  sparse_array<double, 2> matrix{block(box<2>{{0, 6}, {0, 6}}, {.grid = {0, 1}}), "matrix"};
  const std::vector<point<2>> places{{0, 1}, {5, 5}};
  matrix.add_indices(places);
  forall(matrix, [](index_t /*i*/, index_t j, double& x) { x = static_cast<double>(j); });
  const sparse_ref<double, 2> named = matrix.ref();
  named.put({5, 5}, 7);
  expect(named.size() == 2 && named.contains({0, 1}) && named.get({5, 5}) == 7 && named.parent().size() == 36);
  const sparse_view<const double, 2> own = matrix.local(in);
  expect(own.rows().first == 0 && own.row(0).size() == 1 && own.row_starts()[1] == 1 && own.indices(1)[0] == 1);
  expect(own.values()[0] == 1);
}

}  // namespace

void arrays() {
  domains();
  dense();
  sparse();
}

}  // namespace tour
