! Allocatable and pointer components, which each image allocates for itself.
module components
  use support
  implicit none
  private
  public :: check_components

  type leaf
    integer :: tag
    real, allocatable :: data(:)
  end type
  type tree
    integer, allocatable :: scalar
    real, allocatable :: list(:), never(:)
    type(leaf), allocatable :: leaves(:)
  end type
  type view
    integer, pointer :: cells(:) => null()
  end type
  type counters
    integer :: before = 0, hits(2) = 0
  end type
  integer, target :: backing(10)
contains
  subroutine check_components()
    type(tree), save :: root[*]
    type(leaf), save :: single[*], pair(2)[*]
    type(view), save :: window[*]
    type(counters), save :: tally[*]
    integer, save :: row(4)[*]
    integer :: next
    next = next_image()
    call check_nested(next, this_image())
    call check_whole_values(next, this_image())
    call check_pointers(next, this_image())
    call check_lone_allocation(next, this_image())
    call check_beside_plain_coarrays(next)
  contains
    subroutine check_beside_plain_coarrays(next)
      integer, intent(in) :: next
      type(leaf) :: local
      row = this_image() * [1, 2, 3, 4]
      call atomic_add(tally[next]%hits(2), 5)
      sync all
      call expect(tally%before == 0 .and. all(tally%hits == [0, 5]), 'an atom in a type without such components')
      local%data = row(2:4)[next]
      call expect(size(local%data) == 3 .and. all(local%data == next * [2, 3, 4]), 'a get that allocates a component')
    end subroutine

    subroutine check_nested(next, me)
      integer, intent(in) :: next, me
      real, allocatable :: got(:)
      integer :: i, tags(3)
      allocate (root%scalar, root%list(-1:me), root%leaves(3))
      root%scalar = me
      root%list = me
      do i = 1, 3
        root%leaves(i)%tag = 10 * me + i
      end do
      allocate (root%leaves(2)%data(2))
      root%leaves(2)%data = [0.5, real(me)]
      sync all
      call expect(root[next]%scalar == next, 'a scalar component')
      got = root[next]%list
      call expect(size(got) == next + 2 .and. all(got == next), 'an array whose size differs between images')
      got = root[next]%list(:0)
      call expect(size(got) == 2, 'a section from the lower bound of another image')
      call expect(root[next]%leaves(2)%data(2) == next, 'a component of a component')
      tags = root[next]%leaves(:)%tag
      call expect(all(tags == 10 * next + [1, 2, 3]), 'one component of several elements')
      call expect(allocated(root[next]%list), 'ALLOCATED')
      call expect(.not. allocated(root[next]%never), 'not ALLOCATED')
      call expect(.not. allocated(root[next]%leaves(1)%data), 'not ALLOCATED, further in')
      sync all
      root[next]%scalar = -me
      root[next]%leaves(2)%data(1) = me
      root[next]%list(-1:0) = [7, 8]
      sync all
      call expect(root%scalar == -previous_image(), 'put to a scalar component')
      call expect(root%leaves(2)%data(1) == previous_image(), 'put to a component of a component')
      call expect(all(root%list(-1:1) == [7, 8, me]), 'put to a component, with conversion')
      deallocate (root%scalar)
      sync all
      call expect(.not. allocated(root[next]%scalar), 'a component that was deallocated')
    end subroutine

    subroutine check_whole_values(next, me)
      integer, intent(in) :: next, me
      type(leaf) :: copy
      type(tree) :: deep
      allocate (single%data(me), pair(2)%data(1))
      single%tag = me
      single%data = 2 * me
      sync all
      call expect(allocated(pair(2)[next]%data) .and. .not. allocated(pair(1)[next]%data), 'ALLOCATED in an array')
      copy = single[next]
      deep = root[next]
      sync all
      single%data = 0
      call expect(copy%tag == next .and. size(copy%data) == next, 'the shape in a whole value')
      call expect(all(copy%data == 2 * next), 'a whole value has its own copy of a component')
      call expect(deep%leaves(2)%data(2) == next .and. .not. allocated(deep%never), 'a whole value, two levels deep')
    end subroutine

    subroutine check_pointers(next, me)
      integer, intent(in) :: next, me
      integer :: got(3), i
      backing = [(100 * me + i, i = 1, 10)]
      window%cells => backing(2:10:3)
      sync all
      got = window[next]%cells(:)
      call expect(all(got == 100 * next + [2, 5, 8]), 'get through a pointer with a stride')
      window[next]%cells(2) = 0
      sync all
      call expect(backing(5) == 0, 'put through a pointer')
    end subroutine

    ! None of this involves the other images, though gfortran passes some of it as it does a coarray's allocation.
    subroutine check_lone_allocation(next, me)
      integer, intent(in) :: next, me
      real, allocatable :: got(:)
      sync all
      if (me == 1) then
        root%never = [1.0, 2.0]
        root%never = [1.0, 2.0, 3.0]
        root%leaves(3)%data = [4.0]
      end if
      call regrow(single%data, me)
      sync all
      got = root[1]%never
      call expect(size(got) == 3 .and. got(3) == 3, 'a component that an assignment allocated')
      call expect(root[1]%leaves(3)%data(1) == 4, 'the same, further in')
      call expect(single[next]%data(5000) == next, 'a component that a plain procedure allocated')
      sync all
      deallocate (single%data)
    end subroutine

    subroutine regrow(list, value)
      real, allocatable, intent(inout) :: list(:)
      integer, intent(in) :: value
      deallocate (list)
      allocate (list(5000), source=real(value))
    end subroutine
  end subroutine
end module
