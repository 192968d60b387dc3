! What the coarray benchmarks share: a stopwatch, a check of a result, and the one line that the runner reads.
module measure
  use, intrinsic :: iso_fortran_env, only: int64, real64
  implicit none
  private
  public :: stopwatch, require, chosen_case

  real(real64), parameter :: enough_seconds = 0.3_real64

  ! Times passes until their sum is long enough to trust. The first pass warms up, and does not count.
  type :: stopwatch
    private
    integer(int64) :: started = 0
    logical :: is_warm = .false.
    real(real64) :: seconds = 0, operations = 0
  contains
    procedure :: start, finish, wants_more, all_want_more, report
  end type

contains

  subroutine start(watch)
    class(stopwatch), intent(inout) :: watch
    call system_clock(watch%started)
  end subroutine

  subroutine finish(watch, operations)
    class(stopwatch), intent(inout) :: watch
    integer, intent(in) :: operations
    integer(int64) :: now, rate
    call system_clock(now, rate)
    if (watch%is_warm) then
      watch%seconds = watch%seconds + real(now - watch%started, real64) / real(rate, real64)
      watch%operations = watch%operations + operations
    end if
    watch%is_warm = .true.
  end subroutine

  logical function wants_more(watch)
    class(stopwatch), intent(in) :: watch
    wants_more = watch%seconds < enough_seconds
  end function

  ! Collective: the slowest image's time counts, and every image gives the same answer.
  logical function all_want_more(watch)
    class(stopwatch), intent(inout) :: watch
    real(real64) :: slowest
    slowest = watch%seconds
    call co_max(slowest)
    watch%seconds = slowest
    all_want_more = watch%wants_more()
  end function

  ! Collective, so that nothing is printed before every image has checked its result.
  subroutine report(watch)
    class(stopwatch), intent(in) :: watch
    sync all
    if (this_image() /= 1) return
    print '(a, es16.9, a, es22.15, a)', '{"seconds":', watch%seconds, ', "operations":', watch%operations, '}'
  end subroutine

  subroutine require(holds, what)
    logical, intent(in) :: holds
    character(*), intent(in) :: what
    if (.not. holds) error stop 'check failed: ' // what
  end subroutine

  function chosen_case() result(name)
    character(32) :: name
    call get_command_argument(1, name)
  end function

end module
