! A sweep in which each point needs those above it and to its left. Each image has some rows, and starts a column
! when the image above has passed on that column's last point.
program wavefront
  use, intrinsic :: iso_fortran_env, only: real64
  use measure
  implicit none

  integer, parameter :: n = 512, sweeps = 20
  real(real64), allocatable :: grid(:, :)[:]
  type(stopwatch) :: watch
  integer :: me, last, rows, above, sweep, i, j

  call require(mod(n, num_images()) == 0, 'the images divide the rows')
  me = this_image()
  last = num_images()
  rows = n / last
  above = (me - 1) * rows
  allocate (grid(0:rows, 0:n)[*])

  do while (watch%all_want_more())
    grid = 0
    grid(:, 0) = [(above + i, i = 0, rows)]
    if (me == 1) grid(0, :) = [(j, j = 0, n)]
    sync all
    call watch%start()
    do sweep = 1, sweeps
      do j = 1, n
        if (me > 1) sync images (me - 1)
        call advance(grid(:, j), grid(:, j - 1))
        if (me < last) then
          grid(0, j)[me + 1] = grid(rows, j)
          sync images (me + 1)
        end if
      end do
      ! The last point feeds the first, so each sweep has other values and must wait for the one before.
      if (me == last) grid(0, 0)[1] = -grid(rows, n)
      sync all
    end do
    call watch%finish(sweeps)
    ! Point (i, j) is i + j less the first point, and each sweep lowers that by 2n.
    do j = 1, n
      call require(all(nint(grid(1:, j)) == [(above + i + j + (sweeps - 1) * 2 * n, i = 1, rows)]), &
                   'each point has its value')
    end do
  end do
  call watch%report()

contains

  subroutine advance(column, left)
    real(real64), intent(inout) :: column(0:rows)
    real(real64), intent(in) :: left(0:rows)
    integer :: i
    do i = 1, rows
      column(i) = column(i - 1) + (left(i) - left(i - 1))
    end do
  end subroutine

end program
