/* The rules of the operations, shared by every back end. Each carries out `tx->op` as operation.h
 * promises, and refuses before it writes anything. */
#pragma once

#include "host/store/rules/sql.h"

void start_operation(struct transaction *tx);
void send_operation(struct transaction *tx);
void control_operation(struct transaction *tx);

void show_operation(struct transaction *tx);
void list_operation(struct transaction *tx);
void history_read(struct transaction *tx);
void history_variable(struct transaction *tx);

void move_operation(struct transaction *tx);
void purge_operation(struct transaction *tx);

void schedule_declare(struct transaction *tx);
void schedule_fire(struct transaction *tx);
void schedule_list(struct transaction *tx);

void machine_list(struct transaction *tx);
void machine_presence(struct transaction *tx);

void log_append(struct transaction *tx);
void log_read(struct transaction *tx);

void folder_list(struct transaction *tx);
void folder_forget(struct transaction *tx);

void demand_count(struct transaction *tx);
void demand_detect(struct transaction *tx);

void owner_register_host(struct transaction *tx);
void owner_list(struct transaction *tx);
void owner_renew(struct transaction *tx);
void owner_reclaim(struct transaction *tx);
void owner_add(struct transaction *tx);
void owner_drop(struct transaction *tx);

void claim_operation(struct transaction *tx);
void save_operation(struct transaction *tx);
void inbox_signals(struct transaction *tx);
