! SYNC IMAGES, locks, CRITICAL, events and atomics.
module ordering
  use iso_fortran_env
  use support
  implicit none
  private
  public :: check_ordering

  integer, parameter :: rounds = 50
contains
  subroutine check_ordering()
    integer, save :: total[*], guarded[*]
    integer(atomic_int_kind), save :: atom[*], bits(2)[*]
    logical(atomic_logical_kind), save :: ready[*]
    type(lock_type), save :: door[*]
    type(event_type), save :: arrived[*]
    call check_sync_images(this_image(), num_images())
    call check_locks(this_image(), num_images())
    call check_events(next_image(), num_images())
    call check_atomics(this_image(), num_images())
  contains
    subroutine check_sync_images(me, n)
      integer, intent(in) :: me, n
      integer :: round, stat, none(0)
      character(60) :: message
      do round = 1, rounds
        if (me == 1) total = round
        if (me > 1) sync images (me - 1)
        if (me < n) then
          total[me + 1] = total + 1
          sync images (me + 1)
        end if
        call expect(total == round + me - 1, 'a value passed down a chain')
        if (me == 1) sync images (*)
        if (me > 1) sync images (1)
      end do
      message = 'untouched'
      sync images (none, stat=stat, errmsg=message)
      call expect(stat == 0 .and. message == 'untouched', 'SYNC IMAGES with no image')
      sync images ([1, n + 1], stat=stat, errmsg=message)
      call expect(stat /= 0 .and. index(message, 'there is no image') == 1, 'SYNC IMAGES with an unknown image')
      sync images ([n, n], stat=stat, errmsg=message)
      call expect(stat /= 0 .and. index(message, 'twice') > 0, 'SYNC IMAGES with one image twice')
    end subroutine

    subroutine check_locks(me, n)
      integer, intent(in) :: me, n
      type(lock_type), allocatable :: doors(:)[:]
      integer :: round, stat, seen
      logical :: acquired
      character(60) :: message
      allocate (doors(3)[*])
      total = 0
      guarded = 0
      sync all
      do round = 1, rounds
        lock (doors(2)[n])
        seen = guarded[n]
        guarded[n] = seen + 1
        unlock (doors(2)[n])
        critical
          seen = total[1]
          total[1] = seen + 1
        end critical
      end do
      sync all
      call expect(guarded[n] == n * rounds, 'a count under a lock')
      call expect(total[1] == n * rounds, 'a count in CRITICAL')

      if (me == 1) lock (door)
      sync all
      if (me == 1) then
        lock (door[1], stat=stat)
        call expect(stat == stat_locked, 'locking twice')
      else
        lock (door[1], acquired_lock=acquired)
        call expect(.not. acquired, 'trying a lock that is held')
        unlock (door[1], stat=stat)
        call expect(stat == stat_locked_other_image, 'unlocking for another image')
      end if
      sync all
      if (me == 1) unlock (door)
      message = ''
      unlock (door, stat=stat, errmsg=message)
      call expect(stat == stat_unlocked .and. message == 'the lock is not locked', 'unlocking twice')
      lock (door, acquired_lock=acquired)
      call expect(acquired, 'trying a lock that is free')
      unlock (door)
    end subroutine

    subroutine check_events(next, n)
      integer, intent(in) :: next, n
      type(event_type), allocatable :: signals(:)[:]
      integer :: round, count
      allocate (signals(2)[*])
      do round = 1, rounds
        total[next] = round
        event post (signals(1)[next])
        event wait (signals(1))
        call expect(total == round, 'a value that an event announced')
        event post (signals(2)[previous_image()])
        event wait (signals(2))
      end do
      event post (arrived[1])
      event post (arrived[1])
      if (this_image() == 1) event wait (arrived, until_count=2 * n - 1)
      sync all
      call event_query(arrived, count)
      call expect(count == merge(1, 0, this_image() == 1), 'what is left of a count')
    end subroutine

    subroutine check_atomics(me, n)
      integer, intent(in) :: me, n
      integer(atomic_int_kind) :: old, olds, winners
      logical(atomic_logical_kind) :: is_ready
      integer :: round, stat
      call atomic_define(atom, 0)
      call atomic_define(bits(2), 0)
      call atomic_define(ready, .false.)
      sync all
      olds = 0
      do round = 1, rounds
        call atomic_fetch_add(atom[n], 1, old)
        olds = olds + old
      end do
      call atomic_or(bits(2)[1], 2**me + 1, stat)
      call co_sum(olds)
      call expect(stat == 0 .and. olds == n * rounds * (n * rounds - 1) / 2, 'each old value once')
      sync all
      olds = n * rounds
      call atomic_cas(atom[n], old, olds, -me)
      winners = merge(1, 0, old == n * rounds)
      call co_sum(winners)
      call expect(winners == 1, 'one winner of a compare-and-swap')
      if (me == n) then
        call atomic_fetch_and(bits(2)[1], 6, old)
        call expect(old == 2**(n + 1) - 1, 'ATOMIC_OR')
        call atomic_xor(bits(2)[1], 3)
        call atomic_ref(old, bits(2)[1])
        call expect(old == merge(1, 5, n == 1), 'ATOMIC_AND and ATOMIC_XOR')
        total[1] = -5
        sync memory
        call atomic_define(ready[1], .true.)
      end if
      if (me == 1) then
        do
          call atomic_ref(is_ready, ready)
          if (is_ready) exit
        end do
        sync memory
        call expect(total == -5, 'a value that an atomic flag announced')
      end if
    end subroutine
  end subroutine
end module
