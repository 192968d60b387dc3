// What the manual's fragments take for granted. samples_test.py makes each fragment the body of a function that starts
// with the lines under its page's name. The lines above the first name stand at file scope.
using corbel::index_t;
template <class T>
T& some();
struct person {
  std::string name;
  int age;
};
index_t bin_of(index_t);
double own_sum();
void run_the_case();

// aggregation.md
index_t bins = 1;
auto& samples = some<std::vector<std::pair<index_t, double>>>();
auto& histogram = some<corbel::array<double>>();
auto& space = some<corbel::domain<1>>();

// array-files.md

// array-loops.md
const auto inner = some<corbel::domain<2>>();
auto &plate = some<corbel::array<double, 2>>(), &next = plate;
const int steps = some<int>();
const auto relax = [](index_t i, index_t j, auto y, auto x) { y(i, j) = x(i, j); };

// arrays.md
corbel::range rows;
corbel::box<2> matrix, plate;
auto& domain = some<corbel::domain<2>>();
auto& counts = some<corbel::array<index_t>>();

// communication.md
std::string name;
std::vector<int> list, interior;
void relax(std::vector<int>&);

// gpu.md
auto& space = some<corbel::domain<1>>();
auto &a = some<corbel::array<double>>(), &b = a, &c = a, &now = a, &next = a;
const int steps = some<int>();
const auto smooth = CORBEL_KERNEL((index_t i, auto to, auto from) { to(i) = from(i); });
void scale_by_two(double*, index_t, const corbel::gpu_stream&);

// gpu.md, with "cut by rows"
auto &a = some<corbel::array<double, 2>>(), &b = a, &c = a;
const index_t n = some<index_t>();

// irregular.md
auto &nodes = some<corbel::domain<1>>(), &edges = nodes;
auto &at_nodes = some<corbel::array<double>>(), &at_edges = at_nodes;
auto& head = some<corbel::array<index_t>>();
const int steps = some<int>();

// jit.md
std::vector<double> read_input();
auto& space = some<corbel::domain<1>>();
auto &x = some<corbel::array<double>>(), &y = x;

// jit.md, with "corbel_kernel_find"
extern double *elements, *coefficients;
extern int64_t count, first, last;
extern corbel_kernel kernel;
void general_version(int64_t, int64_t, double*, const double*, int64_t);

// known-leaks.md
const std::size_t bytes = 1;

// lint.md
int total = 0;

// memory.md

// one-sided.md
const auto rows = some<std::size_t>();
const auto columns = some<std::ptrdiff_t>();
corbel::global_ptr<double> matrix, neighbour, buffer;
corbel::global_ptr<std::uint64_t> arrived;
std::vector<double> ghost_row, values;
void update_interior();

// profiling.md
auto& speed = some<corbel::array<double>>();
double dt = 0, cfl = 0, smallest_cell = 0;
double fastest(const corbel::array<double>&);

// profiling.md, with "corbel_statement_begin"
extern corbel_site dt_site, inputs[2];

// sparse.md
const index_t n = some<index_t>();

// tasks.md
double left = 0, right = 0, a = 0, b = 0, worst = 0;
double solve(double);
double residual(index_t, index_t);
const index_t n = some<index_t>();
double *x = nullptr, *y = nullptr;
corbel::range rows, columns;

// teams.md

// testing.md
void fail_at(const std::string&, unsigned, const std::string&);
auto& grid = some<corbel::array<double>>();
void step(corbel::array<double>&);

// testing.md, with "corbel_leak_checker_create"
void run_the_case(void);
void fail(const char*);
