namespace member_chain {

struct coordinates { double* x; double spacing; std::atomic<int> visits; };
struct mesh { coordinates* nodes; coordinates cells; std::unique_ptr<coordinates> faces; };
struct problem { mesh* grid; };
struct extent { struct { double low, high; } x; };
constexpr extent unit{{0, 1}};

void chains(problem* p, mesh& m, double* y, extent box) {
  forall(all, [&](index_t i) {
    y[i] = p->grid->nodes->x[i];  // finds member-chain `p->`
    y[i] = m.cells.x[i];          // finds member-chain `m.`
    y[i] = m.faces->spacing;      // finds member-chain `m.`
    y[i] = (*m.nodes).spacing;    // finds member-chain `(*`
    y[i] = box.x.low;             // finds member-chain `box`
  });
  forall(all, [=](index_t i) { y[i] = p->grid->cells.spacing; });  // finds member-chain `p->`
  RAJA::forall<RAJA::seq_exec>(RAJA::RangeSegment{0, n}, [=](long i) { p->grid->nodes->x[i] = 0; });  // finds member-chain `p->`
}

struct solver {
  void step(double* y) {
    forall(all, [&](index_t i) { y[i] = nodes->x[i]; });  // finds member-chain `nodes`
    forall(all, [&](index_t i) { y[i] = factor; });
  }
  coordinates* nodes;
  double factor;
};

struct functor {
  void operator()(index_t i) const { y[i] = box.x.low; }
  extent box;
  double* y;
};

void near_misses(problem* p, mesh& m, mesh* meshes, coordinates& c, double* y, extent box) {
  const double* const x = p->grid->nodes->x;
  forall(all, [&](index_t i) {
    y[i] = x[i] + c.x[i] + unit.x.high;
    y[i] = meshes[i].cells.spacing;
    const mesh& own = meshes[i];
    y[i] = own.nodes->spacing;
    ++m.cells.visits;
  });
  forall(all, [=](index_t i) { y[i] = box.x.high - box.x.low; });
  forall(all, functor{box, y});
  forall_chunks(all, [&](range) { use(p->grid->nodes->x); });
}

}
