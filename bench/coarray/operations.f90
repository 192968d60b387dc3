! Single coarray operations between two images. Image 1 drives the one-sided ones while image 2 waits in `sync all`.
program operations
  use, intrinsic :: iso_fortran_env, only: atomic_int_kind, int64, real64
  use measure
  implicit none

  integer, parameter :: words = 512, section_elements = 1024
  integer(int64) :: word(words)[*]
  integer(atomic_int_kind) :: counter(words)[*]
  ! A row of this is the strided section. The rows beside it show a write that strays.
  real(real64) :: matrix(4, section_elements)[*]
  type(stopwatch) :: watch
  integer :: i

  call require(num_images() == 2, 'there are two images')
  word = [(i * this_image(), i = 1, words)]
  counter = 0
  matrix = -1
  matrix(2, :) = [(i * this_image(), i = 1, section_elements)]
  sync all

  select case (chosen_case())
  case ('put')
    call time_put()
  case ('get')
    call time_get()
  case ('fetch-add')
    call time_fetch_add(checks_old_values=.true.)
  case ('fetch-add-unread')
    call time_fetch_add(checks_old_values=.false.)
  case ('strided-put')
    call time_strided_put()
  case ('strided-get')
    call time_strided_get()
  case ('sync-all')
    call time_sync_all()
  case ('co-sum')
    call time_co_sum()
  case default
    error stop 'give one of: put get fetch-add fetch-add-unread strided-put strided-get sync-all co-sum'
  end select
  call watch%report()

contains

  ! Image 1's count of passes, on both images, once its operations are complete.
  integer function settled(passes)
    integer, intent(in) :: passes
    integer :: of_driver
    sync all
    of_driver = passes
    call co_broadcast(of_driver, 1)
    settled = of_driver
  end function

  subroutine time_put()
    integer :: i, passes
    passes = 0
    do while (this_image() == 1 .and. watch%wants_more())
      passes = passes + 1
      call watch%start()
      do i = 1, words
        word(i)[2] = int(passes + i, int64)
      end do
      call watch%finish(words)
    end do
    passes = settled(passes)
    if (this_image() == 2) call require(all(word == [(passes + i, i = 1, words)]), 'the last put to each word arrived')
  end subroutine

  subroutine time_get()
    integer :: i
    integer(int64) :: total
    do while (this_image() == 1 .and. watch%wants_more())
      total = 0
      call watch%start()
      do i = 1, words
        total = total + word(i)[2]
      end do
      call watch%finish(words)
      call require(total == words * (words + 1), 'each get saw its word')
    end do
  end subroutine

  ! OpenCoarrays 2.10 adds, but never stores the old value. It is timed on the same loop, and spared that one check.
  subroutine time_fetch_add(checks_old_values)
    logical, intent(in) :: checks_old_values
    integer :: i, passes
    integer(atomic_int_kind) :: before
    integer(int64) :: total
    passes = 0
    before = 0
    do while (this_image() == 1 .and. watch%wants_more())
      total = 0
      call watch%start()
      do i = 1, words
        call atomic_fetch_add(counter(i)[2], 1, before)
        total = total + before
      end do
      call watch%finish(words)
      if (checks_old_values) call require(total == int(words, int64) * passes, 'each fetch-add saw those before it')
      passes = passes + 1
    end do
    passes = settled(passes)
    if (this_image() == 2) call require(all(counter == passes), 'each fetch-add arrived once')
  end subroutine

  subroutine time_strided_put()
    integer, parameter :: puts = 8
    integer :: i, stamp, row(section_elements)
    real(real64) :: source(section_elements)
    row = [(i, i = 1, section_elements)]
    source = row
    stamp = 0
    do while (this_image() == 1 .and. watch%wants_more())
      call watch%start()
      do i = 1, puts
        stamp = stamp + 1
        source(1) = stamp
        matrix(2, :)[2] = source
      end do
      call watch%finish(puts)
    end do
    row(1) = settled(stamp)
    if (this_image() == 1) return
    call require(all(nint(matrix(2, :)) == row), 'the last section arrived whole')
    call require(all(nint(matrix([1, 3, 4], :)) == -1), 'nothing beside the section was written')
  end subroutine

  subroutine time_strided_get()
    integer, parameter :: gets = 8
    integer :: i
    real(real64) :: arrived(section_elements), expected(section_elements)
    expected = [(2 * i, i = 1, section_elements)]
    do while (this_image() == 1 .and. watch%wants_more())
      arrived = 0
      call watch%start()
      do i = 1, gets
        arrived(:) = matrix(2, :)[2]
      end do
      call watch%finish(gets)
      call require(all(abs(arrived - expected) < 0.5), 'the section arrived whole')
    end do
  end subroutine

  subroutine time_sync_all()
    integer, parameter :: barriers = 2000
    integer :: i, passes
    passes = 0
    do while (watch%all_want_more())
      passes = passes + 1
      call watch%start()
      do i = 1, barriers
        ! In turn, one image comes with news that the other must have once they have met.
        if (i == barriers .and. this_image() == mod(passes, 2) + 1) word(1)[3 - this_image()] = int(-passes, int64)
        sync all
      end do
      call watch%finish(barriers)
      if (this_image() /= mod(passes, 2) + 1) call require(word(1) == -passes, 'a put came before the barrier')
    end do
  end subroutine

  subroutine time_co_sum()
    integer, parameter :: sums = 2000
    integer :: i
    real(real64) :: term, total
    do while (watch%all_want_more())
      total = 0
      call watch%start()
      do i = 1, sums
        term = i * this_image()
        call co_sum(term)
        total = total + term
      end do
      call watch%finish(sums)
      call require(nint(total) == 3 * sums * (sums + 1) / 2, 'each sum has both terms')
    end do
  end subroutine

end program
