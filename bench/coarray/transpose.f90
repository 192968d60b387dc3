! Adds the transpose of one matrix to another, again and again. Each image has some columns of both.
! With the argument `section` a remote block is got in one statement, and with `columns` in contiguous pieces.
program matrix_transpose
  use, intrinsic :: iso_fortran_env, only: real64
  use measure
  implicit none

  integer, parameter :: n = 1024, tile = 32, rounds = 4, sum_of_increments = rounds * (rounds - 1) / 2
  real(real64), allocatable :: a(:, :)[:], b(:, :), fetched(:, :)
  type(stopwatch) :: watch
  logical :: by_columns
  integer :: width, before, round, turn, i, j

  by_columns = chosen_case() == 'columns'
  call require(by_columns .or. chosen_case() == 'section', 'the argument is `section` or `columns`')
  call require(mod(n, tile * num_images()) == 0, 'the images divide the columns into whole tiles')
  width = n / num_images()
  before = (this_image() - 1) * width
  allocate (a(n, width)[*], b(n, width), fetched(width, width))

  do while (watch%all_want_more())
    do concurrent(i = 1:n, j = 1:width)
      a(i, j) = start_value(i, before + j)
    end do
    b = 0
    sync all
    call watch%start()
    do round = 1, rounds
      do turn = 0, num_images() - 1
        call add_block_of(mod(this_image() - 1 + turn, num_images()) + 1)
      end do
      ! The source changes, so that a stale block shows in the result.
      sync all
      a(:, :) = a + 1
      sync all
    end do
    call watch%finish(rounds)
    do j = 1, width
      call require(all([(nint(b(i, j)) - rounds * start_value(before + j, i), i = 1, n)] == sum_of_increments), &
                   'each element is the sum of its mirror images')
    end do
  end do
  call watch%report()

contains

  pure integer function start_value(row, column)
    integer, intent(in) :: row, column
    start_value = row + n * column
  end function

  subroutine add_block_of(owner)
    integer, intent(in) :: owner
    integer :: column
    if (owner == this_image()) then
      call add_transposed(b, (owner - 1) * width, a, n, before)
      return
    end if
    if (by_columns) then
      do column = 1, width
        fetched(:, column) = a(before + 1:before + width, column)[owner]
      end do
    else
      fetched(:, :) = a(before + 1:before + width, :)[owner]
    end if
    call add_transposed(b, (owner - 1) * width, fetched, width, 0)
  end subroutine

  ! Each square starts below the given number of its matrix's rows.
  subroutine add_transposed(to, above_to, from, rows_of_from, above_from)
    integer, intent(in) :: above_to, rows_of_from, above_from
    real(real64), intent(inout) :: to(n, width)
    real(real64), intent(in) :: from(rows_of_from, width)
    integer :: first_i, first_j, i, j
    do first_j = 1, width, tile
      do first_i = 1, width, tile
        do j = first_j, first_j + tile - 1
          do i = first_i, first_i + tile - 1
            to(above_to + i, j) = to(above_to + i, j) + from(above_from + j, i)
          end do
        end do
      end do
    end do
  end subroutine

end program
