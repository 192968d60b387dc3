! Random sections. Every image does each assignment to its neighbour, and to a local copy of what it should receive.
module sections
  use support
  implicit none
  private
  public :: check_sections

  integer, parameter :: low(3) = [-2, 1, 3], high(3) = [9, 8, 11], rounds = 150
  type holder
    integer :: before
    integer, allocatable :: cells(:,:,:)
  end type
contains
  function pattern(image) result(cells)
    integer, intent(in) :: image
    integer :: cells(low(1):high(1), low(2):high(2), low(3):high(3)), i
    cells = reshape([(image * 10000 + i, i = 1, size(cells))], shape(cells))
  end function

  ! First, last and step of `counts` subscripts in each dimension.
  subroutine draw_section(counts, f, l, s)
    integer, intent(in) :: counts(3)
    integer, intent(out) :: f(3), l(3), s(3)
    integer :: d, reach
    do d = 1, 3
      s(d) = draw(1, min(3, (high(d) - low(d)) / max(counts(d) - 1, 1)))
      reach = max(counts(d) - 1, 0) * s(d)
      f(d) = draw(low(d), high(d) - reach)
      if (draw(0, 2) == 0) then
        f(d) = f(d) + reach
        s(d) = -s(d)
      end if
      l(d) = f(d) + (counts(d) - 1) * s(d)
    end do
  end subroutine

#define TO f(1):l(1):s(1), f(2):l(2):s(2), f(3):l(3):s(3)
#define FROM g(1):m(1):t(1), g(2):m(2):t(2), g(3):m(3):t(3)

  subroutine check_sections()
    integer, dimension(low(1):high(1), low(2):high(2), low(3):high(3)) :: mine, before, after, want, got
    integer :: counts(3), f(3), l(3), s(3), g(3), m(3), t(3), round, d, me, next, previous
    integer, allocatable :: fresh(:,:,:)
    integer, save :: fixed(low(1):high(1), low(2):high(2), low(3):high(3))[*]
    integer, allocatable, save :: grown(:,:,:)[:]
    type(holder), save :: held[*]
    me = this_image()
    next = next_image()
    previous = previous_image()
    mine = pattern(me)
    before = pattern(previous)
    after = pattern(next)
    allocate (held%cells(low(1):high(1), low(2):high(2), low(3):high(3)))
    allocate (grown(low(1):high(1), low(2):high(2), low(3):high(3))[*])
    call start_drawing()
    do round = 1, rounds
      do d = 1, 3
        counts(d) = draw(1, 6)
        if (draw(0, 20) == 0) counts(d) = 0
      end do
      call draw_section(counts, f, l, s)
      call draw_section(counts, g, m, t)
      call reset()
      want = mine
      select case (mod(round, 6))
      case (0)
        want(TO) = after(FROM)
        got = mine
        got(TO) = fixed(FROM)[next]
        call expect(all(got == want), 'get from a static coarray')
        got = mine
        got(TO) = held[next]%cells(FROM)
        call expect(all(got == want), 'get from a component')
        fresh = grown(FROM)[next]
        call expect(all(shape(fresh) == counts), 'the shape of a get that allocates')
        call expect(all(fresh == after(FROM)), 'get that allocates')
        want = mine
      case (1)
        fixed(TO)[next] = mine(FROM)
        grown(TO)[next] = mine(FROM)
        held[next]%cells(TO) = mine(FROM)
        want(TO) = before(FROM)
      case (2)
        fixed(TO)[next] = -me
        grown(TO)[next] = -me
        held[next]%cells(TO) = -me
        want(TO) = -previous
      case (3)
        ! Both sides are one array of another image, and may overlap.
        fixed(TO)[next] = fixed(FROM)[next]
        grown(TO)[next] = grown(FROM)[next]
        held[next]%cells(TO) = held[next]%cells(FROM)
        want(TO) = mine(FROM)
      case (4)
        fixed(TO)[me] = fixed(FROM)
        grown(TO)[me] = grown(FROM)[me]
        held[me]%cells(TO) = held%cells(FROM)
        want(TO) = mine(FROM)
      case (5)
        ! From one image to another, neither of which need be this one.
        fixed(TO)[next] = grown(FROM)[previous]
        got = pattern(modulo(me - 3, num_images()) + 1)
        want(TO) = got(FROM)
        sync all
        grown = want
        held%cells = want
      end select
      sync all
      call expect(all(fixed == want), 'a static coarray after a random assignment')
      call expect(all(grown == want), 'an allocatable coarray after a random assignment')
      call expect(all(held%cells == want), 'a component after a random assignment')
    end do
    do round = 1, rounds / 5
      call reset()
      call check_vectors()
    end do
    call check_large()
  contains
    subroutine reset()
      sync all
      fixed = mine
      grown = mine
      held%cells = mine
      sync all
    end subroutine

    subroutine check_vectors()
      integer, allocatable :: rows(:), planes(:), none(:)
      integer :: few(4, 3), slab(12, 8, 3), column
      allocate (rows(4), planes(3), none(0))
      call draw_vector(1, rows)
      call draw_vector(3, planes)
      column = draw(low(2), high(2))

      few = fixed(rows, column, planes)[next]
      call expect(all(few == after(rows, column, planes)), 'get with two vectors')
      slab = grown(:, :, planes)[next]
      call expect(all(slab == after(:, :, planes)), 'get of planes by a vector')
      few = held[next]%cells(rows, column, planes)
      call expect(all(few == after(rows, column, planes)), 'get from a component with two vectors')
      sync all
      few = mine(1:4, 2:4, 5)
      fixed(rows, column, planes)[next] = few
      grown(rows, 2:8:3, 4)[next] = 7
      grown(none, column, 4)[next] = 8
      held[next]%cells(rows, column, planes) = few
      sync all
      want = mine
      want(rows, column, planes) = before(1:4, 2:4, 5)
      call expect(all(fixed == want), 'put with two vectors')
      call expect(all(held%cells == want), 'put to a component with two vectors')
      want = mine
      want(rows, 2:8:3, 4) = 7
      call expect(all(grown == want), 'put of a scalar by a vector')
    end subroutine
  end subroutine

  subroutine draw_vector(d, picks)
    integer, intent(in) :: d
    integer, intent(out) :: picks(:)
    integer :: i
    do i = 1, size(picks)
      do
        picks(i) = draw(low(d), high(d))
        if (all(picks(:i - 1) /= picks(i))) exit
      end do
    end do
  end subroutine

  ! More than any one message holds.
  subroutine check_large()
    integer, parameter :: n = 300000
    integer, allocatable :: wide(:)[:], own(:), got(:)
    integer :: i, next
    next = next_image()
    allocate (wide(2 * n)[*], got(n))
    own = [(i + this_image(), i = 1, n)]
    wide(1:n)[next] = own
    wide(n + 1:2 * n)[next] = own(n:1:-1)
    got(:) = wide(2 * n:n + 1:-1)[next]
    call expect(all(got == own), 'a large section, read back in the same segment')
    sync all
    call expect(all(wide(:n) == own - this_image() + previous_image()), 'a large put')
  end subroutine
end module
