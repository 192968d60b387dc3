! Scalars, conversions, strings, dummy arguments, and the life of an allocatable coarray.
module values
  use iso_fortran_env
  use support
  implicit none
  private
  public :: check_values

  type point
    integer :: tag
    real(real64) :: place(3)
    character(4) :: name
  end type
contains
  subroutine check_values()
    integer, save :: initialised[*] = 42, row(10)[*]
    integer(int8), save :: small(3)[*]
    integer(16), save :: huge_integers(3)[*]
    real(real32), save :: singles(3)[*]
    real(real128), save :: quads(3)[*]
    complex(real64), save :: pairs(3)[*]
    logical(1), save :: flags(3)[*]
    character(6), save :: word[*], words(2)[*]
    character(kind=4, len=4), save :: wide[*]
    type(point), save :: spot[*], spots(3)[*]
    integer :: next
    next = next_image()
    call expect(initialised[next] == 42, 'an initial value, before any synchronisation')
    call check_conversions(next, previous_image())
    call check_strings(next)
    call check_derived(next, previous_image())
    call check_allocation(next)
#if __GNUC__ < 15
    row = 0
    sync all
    call put_through_dummy(row(3:9:2), next)
    sync all
    call expect(all(row == [0, 0, 0, 0, 5, 0, 6, 0, 0, 0]), 'a dummy that is a section of a coarray')
#endif
  contains
    subroutine check_conversions(next, previous)
      integer, intent(in) :: next, previous
      real(real64) :: doubles(3), one
      complex(real32) :: short_pairs(3)
      integer(int64) :: longs(3)
      logical(8) :: long_flags(3)
      doubles = [1.75d0, -2.5d0, 100d0] + this_image()
      short_pairs = [(1.0, 2.0), (-3.0, 4.0), (5.0, -6.0)]
      longs = [1_int64, -2_int64**40, 2_int64**62 + 1]
      long_flags = [.true., .false., .true.]
      small(:)[next] = doubles
      huge_integers(:)[next] = longs
      singles(:)[next] = short_pairs
      quads(:)[next] = longs
      pairs(1:2)[next] = short_pairs(2:3)
      pairs(3)[next] = 9
      flags(:)[next] = long_flags
      sync all
      call expect(all(small == int([1.75d0, -2.5d0, 100d0] + previous, int8)), 'real to integer')
      call expect(all(huge_integers == longs), 'integer to a wider one')
      call expect(all(singles == [1.0, -3.0, 5.0]), 'complex to real')
      call expect(all(quads == real(longs, real128)), 'integer to real(16)')
      call expect(all(pairs == [(-3d0, 4d0), (5d0, -6d0), (9d0, 0d0)]), 'to complex')
      call expect(logical(all(flags .eqv. long_flags)), 'logical to a narrower one')
      doubles = singles(3:1:-1)[next]
      call expect(all(doubles == [5d0, -3d0, 1d0]), 'real to a wider one, backwards')
      one = huge_integers(2)[next]
      call expect(one == -2d0**40, 'a scalar integer to real')
      sync all
      row(2:6:2)[next] = singles(:)[next]
      sync all
      call expect(all(row(2:6:2) == [1, -3, 5]), 'conversion between two images')
    end subroutine

    subroutine check_strings(next)
      integer, intent(in) :: next
      character(3) :: short, shorts(2)
      character(9) :: long
      shorts = ['one', 'two']
      long = 'truncated'
      short = 'abc'
      word[next] = long
      words(:)[next] = shorts
      wide[next] = short
      sync all
      call expect(word == 'trunca' .and. all(words == shorts), 'strings that are cut and padded')
      call expect(wide == 4_'abc ', 'a string to kind 4')
      short = word[next]
      long = words(2)[next]
      call expect(short == 'tru' .and. long == 'two', 'get of a string')
      long = wide[next]
      call expect(long == 'abc', 'a string from kind 4')
      sync all
      word[next] = words(1)[next]
      sync all
      call expect(word == 'one', 'a string between two images')
    end subroutine

    subroutine check_derived(next, previous)
      integer, intent(in) :: next, previous
      type(point) :: own, several(3)
      character(4) :: name
      own = point(this_image(), [1d0, 2d0, 3d0], 'own')
      name = 'two'
      spot[next] = own
      spots(:)[next] = own
      spots(2)[next]%place(2:3) = [8d0, 9d0]
      ! gfortran 15 and 16 crash on this line.
#if __GNUC__ < 15
      spots(2)[next]%name = name
#endif
      spot[next]%name = name
      sync all
      call expect(spot%tag == previous .and. spot%name == 'two', 'put of a derived type')
      call expect(all(spots(2)%place == [1d0, 8d0, 9d0]), 'put of its components')
      call expect(spots(2)%name == merge('two', 'own', __GNUC__ < 15), 'put of a string in an element')
      several = spots(3:1:-1)[next]
      call expect(all(several%tag == this_image()) .and. several(2)%place(3) == 9, 'get of derived types')
      call expect(spots(2)[next]%place(2) == 8, 'get of a component')
      sync all
    end subroutine

    subroutine check_allocation(next)
      integer, intent(in) :: next
      integer, allocatable :: first(:)[:], second(:)[:], scalar[:], grid(:)[:, :], got(:)
      integer :: stat, i, place(2)
      character(80) :: message
      allocate (first(5:8)[*], source=this_image())
      call move_alloc(first, second)
      allocate (first(0:1)[*], scalar[0:*], grid(0)[2, *])
      second(7) = -1
      scalar = 10 * this_image()
      sync all
      got = second(6:7)[next]
      call expect(all(got == [next, -1]), 'a coarray that was moved')
      i = next - 1
      call expect(scalar[i] == 10 * next, 'a lower cobound of 0')
      place = this_image(grid)
      call expect(image_index(grid, place) == this_image(), 'cosubscripts')
      message = 'untouched'
      deallocate (first, stat=stat, errmsg=message)
      call expect(stat == 0 .and. message == 'untouched' .and. .not. allocated(first), 'deallocation')

      allocate (first(2_int64**46)[*], stat=stat, errmsg=message)
      call expect(stat == 5014 .and. message /= 'untouched' .and. .not. allocated(first), 'too large a coarray')
      allocate (first(this_image())[*], stat=stat)
      call expect((stat == 0) .eqv. (num_images() == 1), 'a coarray with other bounds on each image')
    end subroutine

#if __GNUC__ < 15
    subroutine put_through_dummy(part, next)
      integer :: part(:)[*]
      integer, intent(in) :: next
      part(2:3)[next] = [5, 6]
    end subroutine
#endif
  end subroutine
end module
