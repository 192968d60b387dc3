// Stand-ins for other libraries, with the shape of their loop functions. The config names them.
#pragma GCC system_header

namespace RAJA {
struct seq_exec {};
struct RangeSegment {
  long first, last;
};
template <class T>
struct ReduceSum {
  const ReduceSum& operator+=(T) const;
  T get() const;
};
inline namespace policy_by_value_interface {
template <class Policy, class Segment, class... Params>
void forall(Segment&& segment, Params&&... params) {
  (params(segment.first), ...);
}
}
}

namespace Kokkos {
template <class T>
struct View {
  T& operator()(long) const;
  T* data() const;
};
struct TeamMember {
  int league_rank() const;
  int team_rank() const;
};
struct TeamPolicy {};
struct TeamThreadRangeBoundariesStruct {};
struct MDRangePolicy {};
TeamThreadRangeBoundariesStruct TeamThreadRange(const TeamMember&, int);
template <class Body>
void single(const Body& body) { body(); }
template <class T>
void atomic_add(T*, T);
template <class Policy, class Body>
void parallel_for(const Policy&, const Body&) {}
template <class Policy, class Body, class T>
void parallel_reduce(const Policy&, const Body&, T&) {}
}

int cudaMalloc(void**, unsigned long);
namespace device {
template <class Body>
void launch(long, Body body) { body(0L); }
template <class Item, class Body>
void launch(long, Item item, Body body) { body(0L, item); }
template <class Body>
void launch(Kokkos::TeamThreadRangeBoundariesStruct, Body body) { body(0L); }
}
