! Programs whose end, message or report a test looks at. The argument names one. A test finds a line by its comment.
program scenarios
  use iso_fortran_env
  use omp_lib
  use support
  implicit none
  type pair
    integer :: first, second
  end type
  type label
    character(:), allocatable :: name
  end type
  type field
    real, allocatable :: cells(:, :)
  end type
  type histogram
    integer :: total
    integer, allocatable :: bins(:)
  end type
  integer :: cell[*], row(2048)[*], me, n, stat, i
  integer, allocatable :: kept(:)[:], spare(:)[:]
  integer(int64) :: began, now, rate
  type(pair) :: pairs(3)[*]
  type(field) :: grid[*]
#if __GNUC__ >= 16
  type(field) :: grids(2)[*]
#endif
  type(lock_type) :: door[*]
  type(event_type) :: signal[*]
  character(8) :: word[*]
  character(40) :: scenario, message
  me = this_image()
  n = num_images()
  cell = me
  call get_command_argument(1, scenario)
  sync all

  select case (scenario)
  case ('stop_code')
    if (me == n) stop 3
    if (me == 1) stop 'all done'
  case ('profiled')
    allocate (kept(100000)[*], spare(10)[*])  ! two coarrays
    kept = me
    sync all
    call system_clock(began, rate)
    now = began
    do while (me == 1 .and. now - began < rate / 4)
      kept(:)[n] = kept(:)[1]  ! a blamed assignment
      call system_clock(now)
    end do
    spare(1)[n] = 1
    sync all
    deallocate (kept, spare)
  case ('stop_quietly')
    stop 4, quiet=.true.
  case ('exit')
    call exit(0)
  case ('error_stop_code')
    if (me == n) error stop 7
    sync all
  case ('error_stop_zero')
    if (me == n) error stop 0
    call spin()
  case ('error_stop_text')
    if (me == 1) error stop 'no way'
    call spin()
  case ('stopped')
    if (me == n) lock (door[1])
    sync all
    if (me == n) stop
    call go_on_without_last(stat_stopped_image)
  case ('failed')
    if (me == n) lock (door[1])
    sync all
    if (me == n) fail image
    call go_on_without_last(stat_failed_image)
  case ('ended_in_sync_all')
    if (me < n) sync all ! the lonely barrier
  case ('ended_in_sync_images')
    if (me < n) sync images (n)
  case ('event_without_poster')
    if (me == 1) event wait (signal)
  case ('sum_without_memory')
    call sum_too_many(stat)
  case ('still_allocated')
    allocate (kept(1000)[*], grid%cells(10, 10))
  case ('message')
    sync all (stat=stat, errmsg=message)
  case ('version')
    if (me == 1) print '(i0)', __GNUC__
  case ('traffic')
    call make_traffic()
  case ('threads')
    call use_threads()
  case default
#if __GNUC__ >= 16
    allocate (grids(1)%cells(1, 1))
#endif
    sync all
    if (me == 1) call make_mistake()
    sync all
  end select
contains
  subroutine spin()
    do
      call sleep(1)
    end do
  end subroutine

  subroutine go_on_without_last(state)
    integer, intent(in) :: state
    integer, allocatable :: absent(:)
    integer :: value
    do i = 1, 3
      row(i)[modulo(me, n - 1) + 1] = i
      sync all (stat=stat, errmsg=message)
      call expect(stat == state .and. index(message, 'image ' // achar(48 + n)) == 1, 'SYNC ALL')
      call expect(row(i) == i, 'SYNC ALL among the others')
    end do
    sync images (*, stat=stat)
    call expect(stat == state, 'SYNC IMAGES')
    sync images ([(i, i = 1, n - 1)], stat=stat)
    call expect(stat == 0, 'SYNC IMAGES among the others')
    value = 1
    call co_sum(value, stat=stat)
    call expect(stat == state, 'CO_SUM')
    allocate (kept(4)[*], stat=stat)
    call expect(stat == state .and. .not. allocated(kept), 'ALLOCATE')
    call expect(image_status(n) == state .and. image_status(me) == 0, 'IMAGE_STATUS')
    value = cell[n, stat=stat]
    if (state == stat_failed_image) then
      call expect(stat == state, 'a get from a failed image')
      absent = failed_images()
    else
      call expect(stat == 0 .and. value == n, 'a get from a stopped image')
      absent = stopped_images()
    end if
    call expect(size(absent) == 1 .and. all(absent == n), 'the list of absent images')
    if (me == 1) then
      lock (door[1], stat=stat)
      call expect(stat == merge(6002, state, state == stat_failed_image), 'a lock that the image held')
    end if
#if __GNUC__ >= 16
    if (state == stat_failed_image) call form_team_of_the_others()
#endif
    sync all (stat=stat)
    if (me == 1) print '(a)', 'went on'
  end subroutine

#if __GNUC__ >= 16
  subroutine form_team_of_the_others()
    type(team_type) :: others
    integer :: total
    form team (1, others, stat=stat)
    call expect(stat == stat_failed_image, 'FORM TEAM')
    change team (others)
      total = 1
      call co_sum(total)
      call expect(total == n - 1, 'a team of the others')
    end team
  end subroutine
#endif

  subroutine make_traffic()
    integer :: value, some(1024)
    real :: halo(500)
    allocate (grid%cells(4, 500), source=1.0)
    some = 5
    sync all
    if (me == 1) then
      do i = 1, 10
        value = cell[2] ! ten gets
      end do
      row(1:2048:2)[2] = some ! a strided put
      value = value + cell[me] ! its own scalar
      some = row(1:2048:2)[me] ! its own section
      halo = grid[2]%cells(3, :) ! a halo
      call expect(value == 3 .and. all(halo == 1), 'the values')
    end if
    sync all
  end subroutine

  subroutine use_threads()
    integer :: threads, cores, next
    next = next_image()
    !$omp parallel do num_threads(4)
    do i = 1, size(row)
      call put_one(row, i, next)
    end do
    sync all
    call expect(all(row == [(i, i = 1, size(row))]), 'puts from several threads')
    sync all
    ! Each thread's own binding, now that it has been through the runtime.
    cores = huge(cores)
    !$omp parallel reduction(min:cores)
    call put_one(row, 1 + omp_get_thread_num(), next)
    cores = omp_get_num_procs()
    !$omp single
    threads = omp_get_num_threads()
    !$omp end single
    !$omp end parallel
    call expect(threads == cores, 'as many threads as each has cores')
    call co_sum(threads)
    if (me == 1) print '(i0)', threads
  end subroutine

  ! gfortran 15 and 16 keep a subscript beside the coarray's declaration, so each thread needs a dummy of its own.
  subroutine put_one(cells, place, image)
    integer :: cells(2048)[*]
    integer, intent(in) :: place, image
    cells(place)[image] = place
  end subroutine

  pure type(pair) function add(a, b)
    type(pair), intent(in) :: a, b
    add = pair(a%first + b%first, a%second + b%second)
  end function

  subroutine make_mistake()
    integer :: three(3), picks(6)
    type(field) :: copies(2)
    type(label), save :: tag[*]
    type(label), save :: title
    type(histogram), save :: seen[*]
    real(real128) :: quad
    i = size(row) + 1
    select case (scenario)
    case ('no_such_image')
      cell[n + 1] = 1 ! the unknown image
    case ('image_zero')
      cell[me - 1] = 1
    case ('out_of_bounds')
      cell = row(i)[n]
    case ('not_allocated')
      cell = kept(1)[n]
    case ('component_not_allocated')
      cell = int(grid[n]%cells(1, 1))
    case ('quad_sum')
      quad = 1
      call co_sum(quad)
    case ('small_type_reduce')
      call co_reduce(pairs(1), add)
    case ('atom_in_component')
      allocate (seen%bins(2))
      call atomic_add(seen[1]%bins(2), 1)
    case ('deferred_length_broadcast')
      title%name = 'abc'
      call co_broadcast(title, 1)
#if __GNUC__ < 15
    case ('whole_value')
      allocate (copies(1)%cells(37, 41), source=1.0)
      grid = copies(1)
    case ('vector_in_expression')
      three = 1
      three = row(three)[n] + 1
    case ('trimmed')
      word[n] = trim(scenario)
    case ('part_of_each')
      three = pairs(:)[n]%second
    case ('substring')
      word[n](3:4) = 'ab'
    case ('vector_with_stride')
      picks = 1
      three = row(picks(1:6:2))[n]
    case ('deferred_length')
      allocate (character(3) :: tag%name)
      message = tag[1]%name
#elif __GNUC__ >= 16
    case ('array_with_components')
      copies = grids(:)[n]
#endif
    case default
      error stop 'no such scenario'
    end select
  end subroutine
end program
