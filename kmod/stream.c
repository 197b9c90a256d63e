// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Moves a socket's bytes, with the socket locked. Only headers are copied. */
#include <net/tcp.h>

#include "kmod/engine.h"
#include "kmod/payload.h"

#define TEMU_SEND_FLAGS (MSG_DONTWAIT | MSG_NOSIGNAL)

static int temu_write(struct socket *sock, struct emu_output *output)
{
	size_t length = output->header_bytes ?: min_t(s64, output->body, EMU_TURN_BYTES);
	struct kvec header = { output->header, output->header_bytes };
	struct msghdr msg = { .msg_flags = TEMU_SEND_FLAGS };

	if (output->more || length < output->header_bytes + output->body)
		msg.msg_flags |= MSG_MORE;
	if (!output->header_bytes)
		return temu_payload_send(sock, output->payload, output->offset, length,
					 msg.msg_flags);
	iov_iter_kvec(&msg.msg_iter, WRITE, &header, 1, length);
	return sock->ops->sendmsg_locked(sock->sk, &msg, length);
}

/* Writes what is due by now. */
static int temu_transmit(struct temu_socket *socket)
{
	s64 now = ktime_get_ns();
	struct emu_output output;
	size_t total = 0;

	socket->writing = !socket->held;
	emu_timeline_run(&socket->engine->stepper.timeline, now);
	socket->writing = false;
	while (emu_socket_output(socket->stepped, &output)) {
		int sent;

		if (total > EMU_TURN_BYTES) {
			temu_engine_wake(socket);
			break;
		}
		if (total)
			now = ktime_get_ns();
		sent = temu_write(socket->sock, &output);
		if (sent < 0) {
			emu_socket_filled(socket->stepped);
			return sent == -EAGAIN ? 0 : sent;
		}
		emu_socket_wrote(socket->stepped, sent, now);
		total += sent;
	}
	return 0;
}

/* These return how many of the bytes they took, or a negative errno. */
static int temu_take_header(struct temu_socket *socket, struct sk_buff *skb, u32 offset, u32 length)
{
	u8 bytes[EMU_MAX_HEADER];
	int err;

	length = min(length, emu_socket_header_left(socket->stepped));
	err = skb_copy_bits(skb, offset, bytes, length);
	if (!err)
		err = emu_socket_feed(socket->stepped, bytes, length, socket->arrived);
	return err ?: length;
}

static int temu_take_payload(struct temu_socket *socket, struct sk_buff *skb, u32 offset,
			     u32 length)
{
	s64 now = ktime_get_ns(), sinkable = emu_socket_sinkable(socket->stepped, now);
	void **kept = emu_socket_kept(socket->stepped);

	if (sinkable < 0)
		return 0;
	length = min_t(s64, length, sinkable);
	if (kept) {
		int err = temu_payload_keep(kept, &socket->engine->stepper.budget, skb, offset,
					    length);

		if (err)
			return err;
	}
	emu_socket_sunk(socket->stepped, length, now);
	return length;
}

static int temu_take(struct temu_socket *socket, struct sk_buff *skb, u32 offset, u32 length)
{
	u32 done = 0;

	while (done < length) {
		int taken = emu_socket_header_left(socket->stepped) ?
				    temu_take_header(socket, skb, offset + done, length - done) :
				    temu_take_payload(socket, skb, offset + done, length - done);

		if (taken <= 0)
			return taken ?: done;
		done += taken;
	}
	return done;
}

/*
 * Steps through the receive queue and leaves it as it is, so that an answer need not wait while
 * packets are freed. Returns how many bytes are done with, or a negative errno.
 */
static int temu_receive(struct temu_socket *socket)
{
	struct sock *sk = socket->sock->sk;
	u32 first = tcp_sk(sk)->copied_seq, seq = first;
	struct sk_buff *skb;

	socket->readable = false;
	/* TCP would leave the stream a byte short. */
	if (tcp_sk(sk)->urg_data)
		return -EPROTO;
	skb_queue_walk(&sk->sk_receive_queue, skb) {
		u32 offset = seq - TCP_SKB_CB(skb)->seq;
		int taken;

		if (offset >= skb->len)
			continue;
		taken = temu_take(socket, skb, offset, skb->len - offset);
		if (taken < 0)
			return taken;
		seq += taken;
		if (offset + taken < skb->len || seq - first >= EMU_TURN_BYTES)
			break;
	}
	return seq - first;
}

/* After bytes have been consumed. Returns a negative errno, and -EPIPE at the end of the stream. */
static int temu_look_ahead(struct temu_socket *socket)
{
	s64 sinkable = emu_socket_sinkable(socket->stepped, ktime_get_ns());
	int low_water = emu_socket_low_water(socket->stepped, sinkable);
	bool holds = emu_socket_holds(socket->stepped);
	struct sock *sk = socket->sock->sk;
	int err = sock_error(sk);

	if (err)
		return err;
	if (!tcp_inq(sk) && sk->sk_shutdown & RCV_SHUTDOWN)
		return -EPIPE;
	socket->held = sinkable < 0;
	if (!socket->held && tcp_inq(sk)) {
		socket->readable = true;
		temu_engine_wake(socket);
	}

	/* Linux widens the window as we read, so the clamp is set again and again. */
	if (holds || socket->clamped)
		socket->window = holds ? EMU_HELD_WINDOW : 2 * EMU_TURN_BYTES;
	socket->clamped = holds;
	if (low_water != socket->low_water)
		socket->sock->ops->set_rcvlowat(sk, low_water);
	socket->low_water = low_water;
	return 0;
}

static int temu_visit(struct temu_socket *socket)
{
	bool reads = socket->readable || socket->held;
	int taken = reads ? temu_receive(socket) : 0;
	int err = taken < 0 ? taken : temu_transmit(socket);

	if (err || !reads)
		return err;
	if (taken)
		tcp_read_done(socket->sock->sk, taken);
	return temu_look_ahead(socket);
}

static const char *temu_explain(int err)
{
	switch (err) {
	case -EPROTO:
		return "the real rank sent bytes that are not frames of the group's format";
	case -ENOBUFS:
		return "the real rank sent too many frames that no run expects";
	case -ENOMEM:
		return TEMU_NO_MEMORY;
	default:
		return "a connection to the real rank broke";
	}
}

void temu_socket_serve(struct temu_socket *socket)
{
	struct socket *sock = socket->sock;
	int err;

	if (!sock)
		return;
	lock_sock(sock->sk);
	err = temu_visit(socket);
	release_sock(sock->sk);
	if (socket->window)
		sock->ops->setsockopt(sock, SOL_TCP, TCP_WINDOW_CLAMP,
				      KERNEL_SOCKPTR(&socket->window), sizeof(socket->window));
	socket->window = 0;
	if (!err)
		return;
	/* The real rank may close its end when it likes. */
	socket->told = err == -ECONNRESET || err == -EPIPE;
	if (!socket->told)
		temu_event_fault(socket->engine, socket, err, temu_explain(err));
	temu_socket_hang_up(socket);
}
