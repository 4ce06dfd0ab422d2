/* Tracy's lock wrappers, and the contexts that programs put in locks of their own. */
#ifndef TICKLINE_TRACY_LOCK_HPP
#define TICKLINE_TRACY_LOCK_HPP

#include "TracyProfiler.hpp"

#ifdef TRACY_ENABLE

#include <tickline/lock_notes.hpp>

#if __cplusplus >= 201402L
#include <shared_mutex>
#endif

TICKLINE_MAY_SHADOW_

/* Tracy's lock() never calls try_lock, so a program's own may be a stub, return 0 for success, jump
 * the queue, or skip what its lock() does. Only the standard's are known to do the same. */
template <class Mutex> struct tickline_tracy_may_try : std::false_type {};
template <> struct tickline_tracy_may_try<std::mutex> : std::true_type {};
template <> struct tickline_tracy_may_try<std::recursive_mutex> : std::true_type {};
template <> struct tickline_tracy_may_try<std::timed_mutex> : std::true_type {};
template <> struct tickline_tracy_may_try<std::recursive_timed_mutex> : std::true_type {};
#if __cplusplus >= 201402L
template <> struct tickline_tracy_may_try<std::shared_timed_mutex> : std::true_type {};
#endif
#if __cplusplus >= 201703L
template <> struct tickline_tracy_may_try<std::shared_mutex> : std::true_type {};
#endif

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
        note(tag(), TICKLINE_KIND_LOCK_ASK);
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
    template <class Mutex> TICKLINE_FORCE_ void lock(Mutex &mutex, std::true_type) {
        acquire(
            0, [&] { return mutex.try_lock(); }, [&] { return mutex.lock(), true; });
    }
    template <class Mutex> TICKLINE_FORCE_ void lock(Mutex &mutex, std::false_type) {
        ask(0, [&] { return static_cast<void>(mutex.lock()), true; });
    }
    template <class Mutex> TICKLINE_FORCE_ void share(Mutex &mutex, std::true_type) {
        acquire(
            1, [&] { return mutex.try_lock_shared(); }, [&] { return mutex.lock_shared(), true; });
    }
    template <class Mutex> TICKLINE_FORCE_ void share(Mutex &mutex, std::false_type) {
        ask(1, [&] { return static_cast<void>(mutex.lock_shared()), true; });
    }
    template <class Block> TICKLINE_FORCE_ void ask(uint32_t shared, Block block) {
        const uint32_t on = tag();
        (void)(on ? wait_for(on, TICKLINE_KIND_LOCK_ASK, shared, block) : block());
    }

    friend class SharedLockableCtx;
    template <class Mutex> friend class Lockable;
    template <class Mutex> friend class SharedLockable;
};

class SharedLockableCtx : public LockableCtx {
  public:
    using LockableCtx::LockableCtx;

    TICKLINE_FORCE_ bool BeforeLockShared() {
        note(tag(), TICKLINE_KIND_SHARED_ASK);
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

/* These tell of a release before it, since the next holder may destroy them. */
template <class Mutex> class Lockable {
  public:
    constexpr explicit Lockable(tickline::place at) noexcept(noexcept(Mutex()))
        : m_lockable(), context_(at) {}
    constexpr Lockable(const SourceLocationData *location) noexcept(noexcept(Mutex()))
        : m_lockable(), context_(location) {}

    TICKLINE_FORCE_ void lock() {
        context_.lock(m_lockable, tickline_tracy_may_try<Mutex>());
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
        this->context_.share(this->m_lockable, tickline_tracy_may_try<Mutex>());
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
};

} // namespace tracy

TICKLINE_END_SHADOW_

#endif

#endif
