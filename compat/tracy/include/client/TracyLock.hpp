/* Tracy's lock wrappers, and the contexts that programs put in locks of their own. */
#ifndef TICKLINE_TRACY_LOCK_HPP
#define TICKLINE_TRACY_LOCK_HPP

#include "TracyProfiler.hpp"

#ifdef TRACY_ENABLE

#include <tickline/lock_notes.hpp>

TICKLINE_MAY_SHADOW_

namespace tracy {

template <class Mutex> class Lockable;
template <class Mutex> class SharedLockable;

class LockableCtx : tickline::lock_notes {
  public:
    /* For the macros. Tracy keeps a lock's name where the function's would be. It only stores, so a
     * global lock works before any constructor has run. */
    constexpr explicit LockableCtx(tickline::place at) noexcept
        : lock_notes(at.function, nullptr, at) {}
    constexpr LockableCtx(const SourceLocationData *location) noexcept
        : LockableCtx(tickline::place{tickline_tracy_name_or(location->name, location->function),
                                      location->file, location->line}) {}

    /* Always true, which has the caller report that it has the lock. */
    TICKLINE_FORCE_ bool BeforeLock() {
        note(tag(), TICKLINE_KIND_LOCK_WAIT);
        return true;
    }
    TICKLINE_FORCE_ void AfterLock() {
        note(tag(), TICKLINE_KIND_LOCK_OBTAINED);
    }
    TICKLINE_FORCE_ void AfterTryLock(bool obtained) {
        tried(tag(), 0, obtained);
    }
    TICKLINE_FORCE_ void AfterUnlock() {
        note(tag(), TICKLINE_KIND_LOCK_RELEASED);
    }

    void Mark(const SourceLocationData *location) {
        const ___tracy_source_location_data in_c = tickline_tracy_in_c(location);
        tickline_tracy_mark_lock(static_cast<lock_notes *>(this), &in_c);
    }
    void CustomName(const char *name, size_t size) {
        const struct {
            tickline_text text;
            const char *data() const {
                return text.data;
            }
            size_t size() const {
                return text.size;
            }
        } sized{{name, size}};
        set_name(sized);
    }

  private:
    friend class SharedLockableCtx;
    template <class Mutex> friend class Lockable;
    template <class Mutex> friend class SharedLockable;
};

class SharedLockableCtx : public LockableCtx {
  public:
    using LockableCtx::LockableCtx;

    TICKLINE_FORCE_ bool BeforeLockShared() {
        note(tag(), TICKLINE_KIND_SHARED_WAIT);
        return true;
    }
    TICKLINE_FORCE_ void AfterLockShared() {
        note(tag(), TICKLINE_KIND_SHARED_OBTAINED);
    }
    TICKLINE_FORCE_ void AfterTryLockShared(bool obtained) {
        tried(tag(), 1, obtained);
    }
    TICKLINE_FORCE_ void AfterUnlockShared() {
        note(tag(), TICKLINE_KIND_SHARED_RELEASED);
    }
};

/* As tickline::lockable does, these try the lock first, and tell of a release before it. */
template <class Mutex> class Lockable {
  public:
    constexpr explicit Lockable(tickline::place at) noexcept(noexcept(Mutex()))
        : m_lockable(), context_(at) {}
    constexpr Lockable(const SourceLocationData *location) noexcept(noexcept(Mutex()))
        : m_lockable(), context_(location) {}

    TICKLINE_FORCE_ void lock() {
        context_.acquire(
            0, [this] { return tickline::try_first(m_lockable, 0); },
            [this] { return static_cast<void>(m_lockable.lock()), true; });
    }
    TICKLINE_FORCE_ bool try_lock() {
        const bool obtained = m_lockable.try_lock();
        context_.AfterTryLock(obtained);
        return obtained;
    }
    TICKLINE_FORCE_ void unlock() {
        context_.AfterUnlock();
        m_lockable.unlock();
    }

    void Mark(const SourceLocationData *location) {
        context_.Mark(location);
    }
    void CustomName(const char *name, size_t size) {
        context_.CustomName(name, size);
    }

    Mutex m_lockable;

  private:
    friend class SharedLockable<Mutex>;
    SharedLockableCtx context_;
};

template <class Mutex> class SharedLockable : public Lockable<Mutex> {
  public:
    using Lockable<Mutex>::Lockable;

    TICKLINE_FORCE_ void lock_shared() {
        this->context_.acquire(
            1, [this] { return try_first(this->m_lockable, 0); },
            [this] { return static_cast<void>(this->m_lockable.lock_shared()), true; });
    }
    TICKLINE_FORCE_ bool try_lock_shared() {
        const bool obtained = this->m_lockable.try_lock_shared();
        this->context_.AfterTryLockShared(obtained);
        return obtained;
    }
    TICKLINE_FORCE_ void unlock_shared() {
        this->context_.AfterUnlockShared();
        this->m_lockable.unlock_shared();
    }

  private:
    /* Tracy needs no try_lock_shared of a mutex whose wrapper is never tried. */
    template <class Any>
    static auto try_first(Any &mutex, int) -> decltype(bool(mutex.try_lock_shared())) {
        return mutex.try_lock_shared();
    }
    template <class Any> static bool try_first(Any &, long) {
        return false;
    }
};

} // namespace tracy

TICKLINE_END_SHADOW_

#endif

#endif
