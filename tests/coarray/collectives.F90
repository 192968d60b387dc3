! The collective subroutines, and RANDOM_INIT.
module collectives
  use iso_fortran_env
  use support
  implicit none
  private
  public :: check_collectives

  type matrix
    integer(int64) :: cells(2, 2)
  end type
  type bundle
    integer :: tag
    real, allocatable :: data(:), absent(:)
  end type
contains
  subroutine check_collectives()
    call check_built_in(this_image(), num_images())
    call check_reduce(this_image(), num_images())
    call check_broadcast(this_image(), num_images())
    call check_broadcast_of_strings(achar(64 + this_image()), num_images())
    call check_random_init(num_images())
  end subroutine

  subroutine check_built_in(me, n)
    integer, intent(in) :: me, n
    integer :: grid(4, 5), stat, ranks, i
    integer(int8) :: tiny_number
    integer(16) :: wide_number
    real(real64), allocatable :: long(:)
    complex :: pair(2)
    character(3) :: words(2)
    character(kind=4, len=2) :: wide
    character(40) :: message
    ranks = n * (n + 1) / 2
    grid = me
    call co_sum(grid(2:4:2, 5:1:-2))
    call expect(all(grid(2:4:2, 1:5:2) == ranks) .and. sum(grid) == 6 * ranks + 14 * me, 'CO_SUM of a section')
    long = [(real(i * me, real64), i = 1, 100000)]
    call co_sum(long, result_image=n, stat=stat)
    call expect(stat == 0, 'STAT= of CO_SUM')
    if (me == n) call expect(all(long == [(real(i * ranks, real64), i = 1, 100000)]), 'CO_SUM to one image')
    tiny_number = int(-me, int8)
    call co_min(tiny_number)
    wide_number = 2_16**100 * me
    call co_max(wide_number)
    call expect(tiny_number == -n .and. wide_number == 2_16**100 * n, 'CO_MIN and CO_MAX of other kinds')
    pair = [cmplx(me, 1), cmplx(0, -me)]
    call co_sum(pair)
    call expect(all(pair == [cmplx(ranks, n), cmplx(0, -ranks)]), 'CO_SUM of complex numbers')
    words = ['a' // achar(64 + me) // 'z', achar(100 - me) // 'bc']
    call co_max(words)
    call expect(all(words == ['a' // achar(64 + n) // 'z', 'cbc']), 'CO_MAX of strings')
    ! Compared byte by byte, these would come in the opposite order.
    wide = char(256 * me + 9 - me, 4) // 4_'x'
    call co_min(wide, stat=stat, errmsg=message)
    call expect(ichar(wide(1:1)) == 264, 'CO_MIN of strings of kind 4, with ERRMSG=')
    call co_sum(ranks, result_image=n + 1, stat=stat)
    call expect(stat /= 0, 'an unknown RESULT_IMAGE=')
  end subroutine

  pure real(real64) function product_of(a, b)
    real(real64), value :: a, b
    product_of = a * b
  end function

  pure logical function either(a, b)
    logical, intent(in) :: a, b
    either = a .or. b
  end function

  pure complex function sum_of(a, b)
    complex, intent(in) :: a, b
    sum_of = a + b
  end function

  pure character(2) function ends_of(a, b)
    character(2), intent(in) :: a, b
    ends_of = a(1:1) // b(2:2)
  end function

  pure type(matrix) function times(a, b)
    type(matrix), intent(in) :: a, b
    times%cells = matmul(a%cells, b%cells)
  end function

  type(matrix) function matrix_of(image)
    integer, intent(in) :: image
    matrix_of%cells = reshape([image, 1, 1, 0], [2, 2])
  end function

  subroutine check_reduce(me, n)
    integer, intent(in) :: me, n
    real(real64) :: factors(2)
    logical :: flag
    complex :: pair
    character(2) :: ends
    type(matrix) :: got, want
    integer :: i
    factors = [2, me]
    call co_reduce(factors, product_of)
    call expect(factors(1) == 2**n .and. factors(2) == product([(i, i = 1, n)]), 'CO_REDUCE with VALUE')
    flag = me == n
    call co_reduce(flag, either, result_image=1)
    if (me == 1) call expect(flag, 'CO_REDUCE of logicals')
    pair = (1, -1)
    call co_reduce(pair, sum_of)
    call expect(pair == cmplx(n, -n), 'CO_REDUCE of complex numbers')
    ends = repeat(achar(64 + me), 2)
    call co_reduce(ends, ends_of)
    call expect(ends == 'A' // achar(64 + n), 'CO_REDUCE of strings')
    got = matrix_of(me)
    want = matrix_of(1)
    do i = 2, n
      want = times(want, matrix_of(i))
    end do
    call co_reduce(got, times)
    call expect(all(got%cells == want%cells), 'CO_REDUCE of a derived type, in the order of the images')
  end subroutine

  subroutine check_broadcast(me, n)
    integer, intent(in) :: me, n
    integer :: row(6), none(0)
    character(5) :: word
    type(bundle), save :: packed
    row = me
    call co_broadcast(row(::2), n)
    call expect(all(row(::2) == n) .and. all(row(2::2) == me), 'CO_BROADCAST of a section')
    word = repeat(achar(64 + me), 5)
    call co_broadcast(word, 1)
    call co_broadcast(none, 1)
    call expect(word == 'AAAAA', 'CO_BROADCAST of a string')
    packed%tag = me
    packed%data = [1.0, 2.0, 3.0] * me
    call co_broadcast(packed, n)
    call expect(packed%tag == n .and. all(packed%data == [1.0, 2.0, 3.0] * n), 'CO_BROADCAST with components')
  end subroutine

  subroutine check_broadcast_of_strings(letter, n)
    character, intent(in) :: letter
    integer, intent(in) :: n
    type named
      character(3) :: short
      character(200) :: long
      character(4) :: one(1)
      character(:), allocatable :: never
      real, allocatable :: data(:)
    end type
    type(named), save :: record
    character(8) :: lone(1)
    record%short = 'AA' // letter
    record%long = repeat(letter, 200)
    record%one = record%short
    allocate (record%data(1), source=1.0)
    lone = record%short
    call co_broadcast(record, n)
    call expect(record%short == 'AA' // achar(64 + n) .and. record%long == repeat(achar(64 + n), 200), &
                'CO_BROADCAST of strings beside an allocatable component')
    call co_broadcast(lone, n)
    call expect(record%one(1) == record%short .and. lone(1) == record%short, 'CO_BROADCAST of an array of one string')
  end subroutine

  subroutine check_random_init(n)
    integer, intent(in) :: n
    real(real64) :: first, second, least, most
    logical :: repeatable, distinct
    integer :: choice
    do choice = 0, 3
      repeatable = btest(choice, 0)
      distinct = btest(choice, 1)
      call random_init(repeatable, distinct)
      call random_number(first)
      call random_init(repeatable, distinct)
      call random_number(second)
      call expect((first == second) .eqv. repeatable, 'REPEATABLE=')
      least = second
      most = second
      call co_min(least)
      call co_max(most)
      call expect((least /= most) .eqv. (distinct .and. n > 1), 'IMAGE_DISTINCT=')
    end do
  end subroutine
end module
