// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Takes over a TCP socket's callbacks. TCP calls them with the socket locked, so once they have
 * been put back under that lock, none is running.
 */
#include <linux/file.h>
#include <net/tcp.h>

#include "kmod/compat/compat.h"
#include "kmod/engine.h"

/* NULL for a socket that has inherited the callbacks. */
static struct temu_socket *temu_socket_of(const struct sock *sk)
{
	return (void *)((uintptr_t)sk->sk_user_data & SK_USER_DATA_PTRMASK);
}

static void temu_sk_readable(struct sock *sk)
{
	struct temu_socket *socket = temu_socket_of(sk);

	if (!socket)
		return;
	socket->arrived = ktime_get_ns();
	socket->readable = true;
	temu_engine_wake(socket);
}

static void temu_sk_writable(struct sock *sk)
{
	struct temu_socket *socket = temu_socket_of(sk);

	if (!socket || !sk_stream_is_writeable(sk))
		return;
	clear_bit(SOCK_NOSPACE, &sk->sk_socket->flags);
	temu_engine_wake(socket);
}

static const char *temu_sk_fault(const struct sock *sk)
{
	if (sk->sk_state != TCP_ESTABLISHED && sk->sk_state != TCP_CLOSE_WAIT)
		return "the socket is not connected";
	if (sk->sk_user_data || inet_csk(sk)->icsk_ulp_ops)
		return "the socket has another user in the kernel";
	return NULL;
}

static int temu_socket_take_over(struct temu_socket *socket, struct sock *sk,
				 struct netlink_ext_ack *extack)
{
	struct emu_group *group = socket->engine->groups[socket->group].group;
	int err = -EINVAL;

	lock_sock(sk);
	extack->_msg = temu_sk_fault(sk);
	if (extack->_msg)
		goto unlock;
	err = emu_group_attach(group, socket->peer, socket, &socket->stepped);
	if (err == -EINVAL)
		NL_SET_ERR_MSG(extack, "the peer is outside the group");
	else if (err == -EEXIST)
		NL_SET_ERR_MSG(extack, "the peer already has a socket");
	if (err)
		goto unlock;

	socket->own_end.sin_addr.s_addr = inet_sk(sk)->inet_saddr;
	socket->own_end.sin_port = inet_sk(sk)->inet_sport;
	socket->real_end.sin_addr.s_addr = inet_sk(sk)->inet_daddr;
	socket->real_end.sin_port = inet_sk(sk)->inet_dport;
	write_lock_bh(&sk->sk_callback_lock);
	socket->data_ready = sk->sk_data_ready;
	socket->write_space = sk->sk_write_space;
	socket->state_change = sk->sk_state_change;
	socket->error_report = sk->sk_error_report;
	__rcu_assign_sk_user_data_with_flags(sk, socket, SK_USER_DATA_NOCOPY);
	sk->sk_data_ready = temu_sk_readable;
	sk->sk_write_space = temu_sk_writable;
	sk->sk_state_change = temu_sk_readable;
	sk->sk_error_report = temu_sk_readable;
	write_unlock_bh(&sk->sk_callback_lock);
	/* No callback will announce the bytes that are there already. */
	temu_sk_readable(sk);
unlock:
	release_sock(sk);
	return err;
}

int temu_socket_attach(struct temu_engine *engine, u32 group, u32 peer, int fd,
		       struct netlink_ext_ack *extack)
{
	struct temu_socket *socket = NULL;
	struct socket *sock;
	int err;

	sock = sockfd_lookup(fd, &err);
	if (!sock) {
		NL_SET_ERR_MSG(extack, "the descriptor is not a socket");
		return err;
	}
	if (!sk_is_tcp(sock->sk)) {
		NL_SET_ERR_MSG(extack, "the socket is not TCP");
		err = -EPROTOTYPE;
		goto err_put;
	}
	socket = emu_alloc(&engine->stepper.budget, 1, sizeof(*socket));
	if (!socket) {
		err = -ENOMEM;
		goto err_put;
	}
	socket->engine = engine;
	socket->group = group;
	socket->peer = peer;
	socket->sock = sock;
	INIT_LIST_HEAD(&socket->ready);
	err = temu_socket_take_over(socket, sock->sk, extack);
	if (err)
		goto err_put;

	list_add_tail(&socket->node, &engine->groups[group].sockets);
	tcp_sock_set_nodelay(sock->sk);
	return 0;

err_put:
	emu_free(socket);
	sockfd_put(sock);
	return err;
}

/* A reset, since an orderly close would keep the peers' namespace for as long as TCP tried. */
void temu_socket_hang_up(struct temu_socket *socket)
{
	struct sock *sk;

	if (!socket->sock)
		return;
	sk = socket->sock->sk;
	lock_sock(sk);
	write_lock_bh(&sk->sk_callback_lock);
	sk->sk_data_ready = socket->data_ready;
	sk->sk_write_space = socket->write_space;
	sk->sk_state_change = socket->state_change;
	sk->sk_error_report = socket->error_report;
	rcu_assign_sk_user_data(sk, NULL);
	write_unlock_bh(&sk->sk_callback_lock);
	release_sock(sk);

	tcp_abort(sk, ECONNABORTED);
	sockfd_put(socket->sock);
	socket->sock = NULL;
	cond_resched();
}

/* What a reset does, but for TCP's state: newer kernels keep tcp_done() to themselves. */
static void temu_sk_cut_off(struct sock *sk)
{
	/* With no such device, nothing more is sent, not even by the default route. */
	WRITE_ONCE(sk->sk_bound_dev_if, INT_MAX);
	sk_dst_reset(sk);
	/* So a later close() waits for no answer, and leaves no orphan. */
	WRITE_ONCE(sk->sk_lingertime, 0);
	sock_set_flag(sk, SOCK_LINGER);

	WRITE_ONCE(sk->sk_err, ECONNRESET);
	/* For tcp_poll(), which must see the error with the shutdown. */
	smp_wmb();
	WRITE_ONCE(sk->sk_shutdown, SHUTDOWN_MASK);
	if (sock_flag(sk, SOCK_DEAD))
		return;
	sk->sk_state_change(sk);
	sk_error_report(sk);
}

/* tcp_abort() would wait for the lock, which the job could hold for ever in a page fault. */
static bool temu_sk_try_reset(struct sock *sk)
{
	bool idle;

	local_bh_disable();
	bh_lock_sock(sk);
	idle = !sock_owned_by_user(sk);
	if (idle && sk->sk_state != TCP_CLOSE)
		temu_sk_cut_off(sk);
	bh_unlock_sock(sk);
	local_bh_enable();
	return idle;
}

/*
 * TCP only challenges a reset that follows lost bytes, and the answer may never come: it sends few
 * challenges, none while a task holds the socket, and one that meets a closing socket is dropped.
 */
bool temu_socket_insist(struct temu_socket *socket)
{
	struct sock *sk;

	if (socket->told)
		return true;
	rcu_read_lock();
	sk = compat_find_connection(socket->engine->net, &socket->own_end, &socket->real_end);
	rcu_read_unlock();
	socket->told = !sk || !sk_fullsock(sk) || temu_sk_try_reset(sk);
	if (sk)
		sock_gen_put(sk);
	cond_resched();
	return socket->told;
}

bool temu_socket_unacked(const struct temu_socket *socket)
{
	const struct tcp_sock *tp = socket->sock ? tcp_sk(socket->sock->sk) : NULL;

	return tp && READ_ONCE(tp->write_seq) != READ_ONCE(tp->snd_una);
}

void temu_socket_destroy(struct temu_socket *socket)
{
	temu_socket_hang_up(socket);
	spin_lock_bh(&socket->engine->ready_lock);
	list_del(&socket->ready);
	spin_unlock_bh(&socket->engine->ready_lock);
	list_del(&socket->node);
	emu_free(socket);
}
